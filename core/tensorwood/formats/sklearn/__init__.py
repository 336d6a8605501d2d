"""scikit-learn estimators. They are only ever loaded in a child process."""
