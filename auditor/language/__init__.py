"""Conditions and rules: their masks, their text and their Prolog."""

from auditor.language.formula import KINDS
from auditor.language.formulas.aggregates import HasRow, Total
from auditor.language.formulas.arithmetic import Arithmetic
from auditor.language.formulas.one_column import CaseOf, DatePart, NumberIn, TextIn, UnitOf, ZoneOf
from auditor.language.formulas.pieces import Characters, Domain, OuterWord
from auditor.language.formulas.words import Has

KINDS.extend([DatePart, Characters, OuterWord, Domain, NumberIn, TextIn, UnitOf, ZoneOf, CaseOf, Has])
KINDS.extend([Arithmetic, HasRow, Total])
