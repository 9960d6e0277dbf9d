"""Readers for the public benchmark sets."""
