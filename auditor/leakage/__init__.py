"""How much of each group a model recovers, scorecards that say how, and the rules that carry a gap."""
