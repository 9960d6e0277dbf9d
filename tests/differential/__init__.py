"""Compares what the flow makes of a kernel with MLIR's native code."""
