"""Named rewrites of the kernel IR. `catalog.py` lists them, and each runs alone."""
