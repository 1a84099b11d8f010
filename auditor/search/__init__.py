"""The complete engine."""
