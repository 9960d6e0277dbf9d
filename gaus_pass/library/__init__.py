"""Operator libraries: operators, units and memories. It imports no MLIR."""
