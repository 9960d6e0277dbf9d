"""The attributes by which a schedule records what it relies on. Without one, nothing does."""

CYCLES = "gaus.cycles"
#: On the outermost loop of a nest that runs as one pipeline.
FLATTENED = "gaus.flattened"
#: On a function whose calls take the cycles, and have the effects, of their callees.
COUNTS_CALLEES = "gaus.counts_callees"
#: On a function whose tasks run side by side.
CONCURRENT = "gaus.concurrent"
#: On ops in opposite sides of a branch. Those with one number share their unit or port.
SHARES = "gaus.shares"
INTERVAL = "gaus.interval"
LEAST_DEPTH = "gaus.least_depth"

ALL = (CYCLES, FLATTENED, COUNTS_CALLEES, CONCURRENT, SHARES, INTERVAL, LEAST_DEPTH)
