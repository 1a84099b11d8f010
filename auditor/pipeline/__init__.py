"""The stages in order. Each takes values and returns one."""
