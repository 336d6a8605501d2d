"""The selected tree as tensors."""
