"""What the cells of a text column look like."""

from dataclasses import astuple, dataclass

import numpy as np
import pyarrow.compute as pc

from auditor.language.formulas.numbers import NumberIn
from auditor.language.formulas.one_column import as_arrow
from auditor.language.formulas.splitting import LETTER, SEPARATORS, UNSPACED
from auditor.reading.cells import matches
from auditor.table.column import Column

_SEVERAL_WORDS = f"[{LETTER}][^{LETTER}]+[{LETTER}]|[{UNSPACED}]"
_SEVERAL_ASCII_WORDS = "[[:alnum:]][^[:alnum:]]+[[:alnum:]]"
"""The pattern for all scripts takes longer to compile than a column of categories takes to search."""


@dataclass(frozen=True)
class Shape:
    """Sums over the rows that have a value. Parts of a table add up."""

    rows: int
    characters: int
    options: int
    """As many as there would be if each cell were a list."""
    with_several_words: int
    with_an_at_sign: int
    numbers: int
    numbers_with_a_comma: int

    @classmethod
    def of(cls, column: Column) -> "Shape":
        cells, counts = as_arrow(column), column.counts[:-1]
        separators = np.sum([pc.count_substring(cells, sign).to_numpy() for sign in SEPARATORS], axis=0)
        is_ascii = pc.all(pc.string_is_ascii(cells)).as_py()
        by_value = (
            np.ones(len(cells), dtype=bool),
            pc.utf8_length(cells).to_numpy(),
            separators + 1,
            matches(cells, _SEVERAL_ASCII_WORDS if is_ascii else _SEVERAL_WORDS),
            matches(cells, "@"),
            *(~np.isnan(NumberIn(column.name, comma).parse(cells)) for comma in (False, True)),
        )
        return cls(*(int(counts @ own) for own in by_value))

    def __add__(self, other: "Shape") -> "Shape":
        return Shape(*map(sum, zip(astuple(self), astuple(other), strict=True)))
