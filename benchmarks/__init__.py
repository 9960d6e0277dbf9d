"""Readers for public data, peers, and the benchmark runner."""
