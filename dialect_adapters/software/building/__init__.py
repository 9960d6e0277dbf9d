"""`gaus-lower`: builds a scheduled function as a module with the ports of Vitis HLS."""
