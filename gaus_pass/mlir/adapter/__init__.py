"""What the adapter of a dialect provides, and what the passes offer it."""
