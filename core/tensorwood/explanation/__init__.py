"""What the window shows of a forest and a row, worked out without Qt."""
