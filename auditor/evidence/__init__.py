"""Groups, counts, tests and verdicts."""
