"""Many problems at once: one time budget, one pool of units, and sweeps. All call `solve`."""
