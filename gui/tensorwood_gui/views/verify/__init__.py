"""The Verify tab, and the same view of a report that was opened from a file."""
