"""`gaus-prepare`, `gaus-lower` and `--gaus-compile`, which register by entry point."""
