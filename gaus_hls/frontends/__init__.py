"""From PyTorch, `linalg` and C to the loops that the flow takes."""
