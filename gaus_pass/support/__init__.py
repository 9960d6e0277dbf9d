"""Files, signals, threads and the kernel cache."""
