"""Conditions and rules: their masks, their text and their Prolog."""
