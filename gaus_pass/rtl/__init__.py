"""Hardware that keeps a schedule: netlists, operators, binding and control. It needs no MLIR."""
