"""Times the pass and its parts."""
