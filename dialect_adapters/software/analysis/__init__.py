"""What a function does: its loops, subscripts, memories and dependences."""
