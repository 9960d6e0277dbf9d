"""The passes, and the steps that they share."""
