"""scikit-learn estimators of any version from 0.24, read from their records."""
