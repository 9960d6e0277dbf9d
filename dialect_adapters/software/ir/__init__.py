"""The kernel IR: a function as plain Python objects, for scheduling, rewriting and building."""
