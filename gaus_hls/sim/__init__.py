"""`gaus-sim`: runs a kernel as hardware and in sequence, and compares the two."""
