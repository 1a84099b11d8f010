"""Everything that is saved with an audit."""
