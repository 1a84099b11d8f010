"""The cheapest columns to drop, and what that costs a model of the label."""
