"""The kinds of formula. ``language/formula.py`` says how to add one."""

from auditor.language.formula import Formula
from auditor.language.formulas.dates import DatePart

KINDS: tuple[type[Formula], ...] = (DatePart,)
