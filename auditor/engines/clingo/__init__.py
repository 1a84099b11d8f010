"""The clingo engine."""
