"""The reference run: a kernel as its user wrote it, compiled to native code.

It shares only the parser with the compiler, so that a fault there cannot hide here.
"""
