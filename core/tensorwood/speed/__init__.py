"""Timing the original against each encoding."""
