"""`gaus-characterize`: measures operators on a device, and writes their library."""
