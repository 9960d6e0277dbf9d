"""`interface=axi`: AXI4-Lite for control, one AXI4 master for the memories, and AXI4-Stream."""
