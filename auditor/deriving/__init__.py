"""Choosing the formulas that an audit searches, from what the cells hold and never from who is in a group."""
