"""The tables that hang on the main one: which they are, how their keys match, and their rows."""
