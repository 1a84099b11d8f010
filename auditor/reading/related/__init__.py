"""Reading the tables that hang on the main one: which they are, and how their keys match."""
