"""What adapters share when `gaus-lower` turns their ops into hardware."""
