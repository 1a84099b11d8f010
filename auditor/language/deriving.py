"""The formulas that join the candidates, and the words that are searched besides."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import pyarrow.compute as pc

from auditor.language.formula import Formula
from auditor.language.formulas.one_column import (
    PARTS,
    CaseOf,
    DatePart,
    NumberIn,
    TextIn,
    UnitOf,
    ZoneOf,
    as_arrow,
)
from auditor.language.formulas.pieces import ENDS, Characters, Domain, OuterWord
from auditor.language.formulas.splitting import LETTER, SEPARATORS, UNSPACED
from auditor.language.vocabulary import Vocabulary, vocabularies
from auditor.reading.cells import matches
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Column
from auditor.table.dataset import Dataset
from auditor.table.sketch import Sketch
from auditor.table.table import RARE, ColumnInfo, find

_FEW_VALUES = 60
"""A column of so few categories is searched well enough by its values and sets of them."""
_SHORT = 40
"""Characters, on average, in a code, a name or an option."""
_CHARACTERS = {"first": (1, 2, 3, 4), "last": (1, 2, 3)}
_DIGITS = (("first", 2), ("first", 3), ("last", 1))
"""Of a code that is read as a number. Thresholds and intervals already see its first digit."""
_SOME_NUMBERS = 0.1
"""The share of numbers from which they are searched in varied text. In other text it takes half."""
_WORDS_A_COLUMN, _WORDS_A_TABLE = 64, 256
"""So many of the commonest words become candidates. The others are tried alone and in sets."""
_SEVERAL_ASCII_WORDS = "[[:alnum:]][^[:alnum:]]+[[:alnum:]]"
"""The pattern for all scripts takes longer to compile than a column of categories takes to search."""
_SEVERAL_WORDS = f"[{LETTER}][^{LETTER}]+[{LETTER}]|[{UNSPACED}]"


@dataclass(frozen=True)
class Shape:
    """What the cells of a text column look like, as sums over the rows that have a value."""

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
        return cls(*(int(counts @ figure) for figure in by_value))

    def __add__(self, other: "Shape") -> "Shape":
        return Shape(*map(sum, zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Chosen:
    formulas: list[Formula]
    vocabularies: tuple[Vocabulary, ...]


def choose(dataset: Dataset, columns: Sequence[ColumnInfo], settings: Settings, run: Run) -> Chosen:
    """``columns`` are the user's own that no option names, be they candidates or set aside."""
    formulas: list[Formula] = [DatePart(c.name, part) for c in columns if c.kind == "date" for part in PARTS]
    formulas += _written(dataset, [c for c in columns if c.name in dataset.info.written], run)
    codes = [c.name for c in columns if c.name in dataset.info.codes and _has_many_values(c)]
    formulas += [Characters(name, end, count) for name in codes for end, count in _DIGITS]
    texts = {c.name: c for c in columns if c.kind == "text" and (c.distinct is None or c.distinct > 2)}
    if not texts:
        return Chosen(formulas, ())
    varied = [name for name, column in texts.items() if _is_varied(column, dataset.info.rows)]
    shapes = dataset.parts.reduce(
        lambda part: {name: Shape.of(part[name]) for name in texts}, run, "Looking inside cells"
    )
    categories = {find(name, texts) for name in settings.categorical}
    for name in texts:
        if name not in categories:
            formulas += _numbers(name, shapes[name], _SOME_NUMBERS if name in varied else 0.5)

    listed = vocabularies(dataset, [(name, "option") for name in texts if _may_be_a_list(shapes[name])], run)
    lists = [
        options for options in listed if _is_a_list(options, texts[options.column], shapes[options.column])
    ]
    closed = {options.column for options in lists if _is_closed(options)}
    varied = [name for name in varied if name not in closed]
    formulas += [piece for name in varied for piece in _pieces(name, shapes[name])]
    wordy = [name for name in varied if _has_words(texts[name], shapes[name])]
    built = [
        name for name in texts if name not in (*varied, *closed) and _may_be_built(texts[name], shapes[name])
    ]
    found = lists
    for words in vocabularies(dataset, [(name, "word") for name in (*wordy, *built)], run):
        if words.column in wordy or len(words.items) < (texts[words.column].distinct or 0):
            found.append(words)
    found = [vocabulary for vocabulary in found if len(vocabulary.items)]
    for vocabulary in found:
        if vocabulary.unit == "option" or shapes[vocabulary.column].with_several_words >= RARE:
            most = min(_WORDS_A_COLUMN, _WORDS_A_TABLE // len(found))
            formulas += vocabulary.candidates(most, dataset, run)
    return Chosen(formulas, tuple(found))


def _written(dataset: Dataset, columns: Sequence[ColumnInfo], run: Run) -> list[Formula]:
    """Those on which enough cells differ. Where all gaps say N/A, "is missing" says as much."""
    possible = [
        kind(c.name) for c in columns for kind in (TextIn, UnitOf, ZoneOf, CaseOf) if c.kind in kind.takes
    ]
    if not possible:
        return []
    sketches = dataset.parts.reduce(
        lambda part: [Sketch.of(formula.compute(part)) for formula in possible],
        run,
        "Looking at how cells are written",
    )
    return [
        formula
        for formula, sketch in zip(possible, sketches, strict=True)
        if sketch.rows.sum() - sketch.rows.max(initial=0) >= RARE
    ]


def _has_many_values(column: ColumnInfo) -> bool:
    return column.distinct is None or column.distinct > _FEW_VALUES


def _is_varied(column: ColumnInfo, rows: int) -> bool:
    """It has many values, or too many for its filled cells."""
    return _has_many_values(column) or (column.distinct or 0) > max(RARE, (rows - column.missing) / RARE)


def _numbers(name: str, shape: Shape, least_share: float) -> list[Formula]:
    enough = max(shape.numbers, shape.numbers_with_a_comma) > least_share * shape.rows
    return [NumberIn(name, comma=shape.numbers_with_a_comma > shape.numbers)] if enough else []


def _pieces(name: str, shape: Shape) -> list[Formula]:
    length = shape.characters / shape.rows
    if length > _SHORT:
        return []
    pieces: list[Formula] = [Characters(name, end, n) for end in ENDS for n in _CHARACTERS[end] if n < length]
    if 2 * shape.with_several_words > shape.rows:
        pieces += [OuterWord(name, end) for end in ENDS]
    if shape.with_an_at_sign >= RARE:
        pieces.append(Domain(name))
    return pieces


def _may_be_a_list(shape: Shape) -> bool:
    return shape.options - shape.rows >= RARE and shape.characters <= _SHORT * shape.options


def _is_a_list(options: Vocabulary, column: ColumnInfo, shape: Shape) -> bool:
    """Its cells are made of fewer options than there are different cells."""
    recurring = options.rows.sum() >= 0.75 * shape.options
    return bool(recurring) and (column.distinct is None or len(options.items) < column.distinct)


def _is_closed(options: Vocabulary) -> bool:
    """A few options say all that its cells do, so that their words and ends would add nothing."""
    return len(options.items) <= _FEW_VALUES and options.unlisted < RARE


def _may_be_built(column: ColumnInfo, shape: Shape) -> bool:
    """Categories such as "head waitress" may be made of fewer words than there are categories."""
    return (column.distinct or 0) > RARE and 2 * shape.with_several_words > shape.rows


def _has_words(column: ColumnInfo, shape: Shape) -> bool:
    """Single words count too if they repeat, as first names do and ids do not."""
    return shape.with_several_words >= RARE or (column.distinct or shape.rows) < 0.75 * shape.rows
