"""Prints a module as something other than IR."""
