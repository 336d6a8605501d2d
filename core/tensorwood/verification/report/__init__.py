"""Stage 3: from judged rows to a verdict and a report."""
