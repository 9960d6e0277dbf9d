"""Netlists, and the operators as logic. It knows nothing of schedules."""
