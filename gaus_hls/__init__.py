"""The flow around the scheduler, from a kernel to simulated hardware."""
