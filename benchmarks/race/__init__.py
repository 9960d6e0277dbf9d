"""Races the scheduler against its peers."""
