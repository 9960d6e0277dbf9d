"""`gaus-prepare`: rewrites a function so that it pipelines well, and keeps its results."""
