"""Schedulers that work on whole cycles."""
