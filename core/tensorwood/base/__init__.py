"""Plumbing that every layer shares: errors, limits, progress, safe saving, child processes."""
