"""Reads the directives of loops, functions and memories, in our spelling and the frontends'."""
