"""Tables that hang on the main one: which they are, how their keys match, and what is counted along paths."""
