"""Stage 2: running both sides on rows, and judging each row."""
