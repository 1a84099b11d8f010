"""A typed column, coded as small integers, and two of them on one scale."""

import math
import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from auditor.table.histogram import histogram

MOST_ORDERED = 1000
"""More categories than this have no order, whatever their source declares."""

Array = NDArray[Any]
Mask = NDArray[np.bool_]
Kind = Literal["text", "number", "date"]
HOLDS = {"text": "text", "number": "numbers", "date": "dates"}
"""What a column of each kind holds, for a message."""
Value = str | int | float
"""A cell as rules and JSON hold it. Dates are ISO text, and whole numbers are ``int``."""


def fold(text: str) -> str:
    """The form in which two spellings that differ only in case or spacing are equal."""
    return " ".join(unicodedata.normalize("NFC", text).split()).casefold()


def name_words(name: str) -> str:
    """A column's name as words in lower case: ``birthDate`` and ``BIRTH_DATE`` give "birth date"."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def to_value(cell: Any) -> Value:
    """One of ``Column.values`` as a plain Python value."""
    if isinstance(cell, np.datetime64):
        return str(np.datetime_as_string(cell, unit="auto"))
    if isinstance(cell, np.floating | float):
        number = float(cell)
        return (
            int(number) if math.isfinite(number) and number.is_integer() and abs(number) <= 2**53 else number
        )
    return int(cell) if isinstance(cell, np.integer | int) else str(cell)


def narrow(codes: Array, count: int) -> Array:
    """``codes`` in the smallest integer type that holds 0 to ``count``."""
    return codes.astype(np.min_scalar_type(count), copy=False)


def translate(codes: Array, lookup: Array) -> Array:
    """``lookup[codes]``."""
    if codes.dtype == np.uint8 and lookup.itemsize == 1 and len(lookup) <= 256:
        # Quicker than take, which first widens every code to 64 bits.
        table = lookup.tobytes().ljust(256, b"\0")
        return np.frombuffer(bytearray(codes.data).translate(table), lookup.dtype)
    return lookup.take(codes)


@dataclass(frozen=True, eq=False)
class Column:
    """``values[codes[row]]`` is a row's cell, and the code ``len(values)`` is a missing one.

    ``values`` is sorted and distinct: ``str`` objects for text (booleans are the text True and False),
    int64, uint64 or float64 without NaN for numbers, datetime64[us] for dates. After ``take`` it may
    hold values that no row has. ``order`` lists text from lowest to highest, where its source declares that.

    ``written`` keeps what reading dropped, if it dropped anything: the text of a cell that counts as missing,
    a number's currency or percent sign, a time's offset from UTC, or the case of text that was respelt.
    ``formula`` is the ``language.formula.Formula`` that made it, if one did.
    """

    name: str
    kind: Kind
    values: Array
    codes: Array
    order: tuple[str, ...] = ()
    written: "Column | None" = None
    formula: object = None

    @classmethod
    def of(cls, name: str, kind: Kind, cells: Array, missing: Mask | None = None) -> "Column":
        """Code cells that already have the type of ``kind``."""
        present = slice(None) if missing is None else ~missing
        values, found = np.unique(cells[present], return_inverse=True)
        codes = narrow(np.full(len(cells), len(values)), len(values))
        codes[present] = found
        return cls(name, kind, values, codes)

    @property
    def ordered(self) -> bool:
        return self.kind != "text"

    @property
    def missing(self) -> Mask:
        return np.asarray(self.codes == len(self.values))

    @property
    def numbers(self) -> Array:
        """Each row's cell as a float, which is NaN where it is missing."""
        return self.spread(self.values.astype(float), np.nan)

    @property
    def as_written(self) -> "Column":
        """``written``, or a column that is missing in every row."""
        return self.written or Column(
            self.name, "text", np.array([], object), np.zeros(len(self.codes), np.uint8)
        )

    @cached_property
    def counts(self) -> Array:
        """Rows for each code; the last entry counts missing cells."""
        return histogram(self.codes, len(self.values) + 1)

    def spread(self, by_value: Array, missing: Any) -> Array:
        """One entry a row, from one entry a value and the entry for missing cells."""
        return translate(self.codes, np.append(by_value, np.array(missing, dtype=by_value.dtype)))

    def take(self, rows: Array | slice) -> "Column":
        return replace(self, codes=self.codes[rows], written=self.written and self.written.take(rows))


def comparable(left: Column, right: Column) -> tuple[Array, Array]:
    """Each row's ranks among the values of both columns. Text is ranked despite case and spacing.

    The rank of a missing cell means nothing.
    """
    sides = [left.values, right.values]
    if left.kind == "text":
        sides = [np.array([fold(value) for value in side], dtype=object) for side in sides]
    elif sides[0].dtype != sides[1].dtype and any(map(_beyond_floats, sides)):
        sides = [side.astype(object) for side in sides]
    values, ranks = np.unique(np.concatenate(sides), return_inverse=True)
    of_left, of_right = np.split(narrow(ranks, len(values)), [len(left.values)])
    return left.spread(of_left, 0), right.spread(of_right, 0)


def _beyond_floats(values: Array) -> bool:
    return values.dtype.kind in "iu" and len(values) > 0 and max(-int(values[0]), int(values[-1])) > 2**53
