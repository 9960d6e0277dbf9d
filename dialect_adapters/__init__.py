"""One adapter per dialect: IR to scheduling problems, and schedules back to IR."""
