"""How much of each group a model recovers from the columns, and scorecards that say how."""
