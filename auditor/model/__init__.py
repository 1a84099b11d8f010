"""Auditing a model: its scores, where its gaps come from, and less uneven alternatives."""
