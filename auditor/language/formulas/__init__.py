"""The kinds of formula. ``language/formula.py`` says how to add one."""
