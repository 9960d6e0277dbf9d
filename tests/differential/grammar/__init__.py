"""Draws small kernels that are free of undefined behaviour, and targets to build them for."""
