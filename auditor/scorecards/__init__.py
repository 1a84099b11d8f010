"""Scorecards: a few rules with points that together recover a group."""
