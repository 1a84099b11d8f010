"""Find the columns that stand in for protected attributes."""
