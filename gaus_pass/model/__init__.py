"""Problems, schedules, their costs and the verifier, on NumPy alone."""
