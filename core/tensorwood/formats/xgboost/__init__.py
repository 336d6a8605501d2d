"""XGBoost's JSON and UBJSON model files: reading every version since 1.0, and writing."""
