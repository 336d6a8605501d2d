"""Bit slicing. A *plane* holds one bit for each row, packed into words. Planes are stacked as lines."""
