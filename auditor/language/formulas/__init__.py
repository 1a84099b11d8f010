"""The kinds of formula. ``language/formula.py`` says how to add one."""

from auditor.language.formula import Formula
from auditor.language.formulas.aggregates import HasRow, Total
from auditor.language.formulas.arithmetic import Arithmetic
from auditor.language.formulas.dates import DatePart
from auditor.language.formulas.numbers import NumberIn
from auditor.language.formulas.pieces import Characters, Domain, OuterWord
from auditor.language.formulas.words import Has
from auditor.language.formulas.written import CaseOf, TextIn, UnitOf, ZoneOf

KINDS: tuple[type[Formula], ...] = (
    DatePart,
    Characters,
    OuterWord,
    Domain,
    NumberIn,
    TextIn,
    UnitOf,
    ZoneOf,
    CaseOf,
    Has,
    Arithmetic,
    HasRow,
    Total,
)
