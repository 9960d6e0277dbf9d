"""Turns the bodies of a function into scheduling problems."""
