"""Pickle, joblib and skops files, read as data. Nothing that a file names is imported or called."""
