"""The Gaussian relaxations."""
