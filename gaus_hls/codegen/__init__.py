"""Builds scheduled kernels as hardware: their control, their datapath and its binding."""
