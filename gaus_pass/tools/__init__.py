"""The commands `gaus-opt` and `gaus-sweep`, and the process behind the plugin."""
