"""The Popper engine."""
