"""Whether an audit is worse than a signed one, by more than sampling explains."""
