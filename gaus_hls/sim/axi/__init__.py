"""Simulates an AXI design between the bus models of cocotbext-axi."""
