"""Readers: the bytes of a file to a `Model`."""
