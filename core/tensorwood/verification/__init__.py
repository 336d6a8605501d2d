"""Proof that a conversion is right, and the reason when it is not."""
