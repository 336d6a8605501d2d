"""The one form that every source is reduced to, and what can be computed from it."""
