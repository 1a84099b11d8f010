"""How a label or a prediction differs between groups: the one place where figures by group are made."""
