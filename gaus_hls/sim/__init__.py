"""`gaus-sim`: runs a kernel as hardware and as native code, and compares the two."""
