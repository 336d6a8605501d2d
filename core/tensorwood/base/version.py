"""The one place that states the product version."""

VERSION = "0.1.0"
