"""Finds a schedule for one problem. It imports no MLIR."""
