"""Builds, simulates and synthesizes datapaths."""
