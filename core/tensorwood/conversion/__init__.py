"""From a `Model` to a converted graph."""
