"""Rules, their text forms, their counts and their verdicts."""
