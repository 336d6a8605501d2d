"""Estimators that hold other estimators. Each reader takes a `Site` and a record, and gives a `Member`."""
