"""Environments, ERM and IRM."""
