"""The C frontend: its tests, and `python -m tests.frontends.c` on random programs."""
