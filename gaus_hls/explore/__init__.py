"""The search of `gaus-prepare`: it tries rewrites, and asks the scheduler what they gain."""
