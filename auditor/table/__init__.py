"""Typed, integer-coded tables, whole or in parts."""
