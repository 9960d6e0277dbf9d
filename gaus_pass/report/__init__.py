"""The summary table, and the reports in JSON and HTML."""
