"""What changed between two models: in their inputs and, on one table, for whom and why."""
