"""What can be known before scheduling: constraints, windows and lower bounds."""
