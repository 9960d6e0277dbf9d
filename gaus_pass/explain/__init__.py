"""Says what sets the II, the length and the storage of a schedule, and what would lower them."""
