"""The rule space of a table, and counting every rule in it."""
