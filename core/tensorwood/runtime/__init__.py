"""Devices, and running models and graphs on them."""
