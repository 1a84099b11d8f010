"""Matching the values that rules hold against the values that columns hold."""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

import numpy as np

from auditor.errors import InputError
from auditor.table.column import MOST_ORDERED, Array, Kind, Mask, Value, to_value

_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?")
_BARE = re.compile(r"[\w.+/%$#@'-]+")
_LONGEST_WHOLE = 300
"""Digits. A float holds no more, and Python refuses to read thousands."""
_KEYWORDS = frozenset({"and", "is", "missing", "in", "column"})


def as_number(text: str) -> int | float | None:
    if not _NUMBER.fullmatch(text):
        return None
    number = (
        int(text) if text.lstrip("+-").isdigit() and len(text) < _LONGEST_WHOLE else to_value(float(text))
    )
    assert not isinstance(number, str)
    return number


def as_text(value: Value) -> str:
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return str(value)


def in_a_sentence(value: Value) -> str:
    """Bare, unless a space at either end would go unseen."""
    text = as_text(value)
    return text if text == text.strip() else f'"{text}"'


def quote(text: str) -> str:
    """A name or text value as rule text: bare where that reads back the same, else a JSON string."""
    if _BARE.fullmatch(text) and text[0] != "'" and text.lower() not in _KEYWORDS and text[-1] != "-":
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


def literal(value: Value) -> str:
    """A value as rule text. Text that looks like a number is quoted, so ``02134`` keeps its zero."""
    if not isinstance(value, str):
        return as_text(value)
    return quote(value) if as_number(value) is None else json.dumps(value)


def typed(value: Value, kind: Kind, column: str) -> Value:
    """``value`` in the form that a column of this kind holds, or an error that says why it cannot be."""
    if kind == "text":
        return as_text(value)
    if kind == "number":
        number = as_number(value.strip()) if isinstance(value, str) else value
        if number is None:
            raise InputError(f"{column!r} holds numbers, and {value!r} is not one.")
        return number
    try:
        if isinstance(value, str) and _ISO_DATE.fullmatch(value):
            return to_value(np.datetime64(value, "us"))
    except ValueError:
        pass
    raise InputError(f"{column!r} holds dates, and {value!r} is not one. Write it as 2024-01-31.")


def held_as(value: Value, kind: Kind) -> Value | None:
    """``typed``, or None for a value that no column of this kind holds."""
    try:
        return typed(value, kind, "")
    except InputError:
        return None


def places_on_scale(texts: Array, kind: Kind) -> tuple[Mask, Array]:
    """Which of these texts are numbers or dates, and those values."""
    held = [held_as(text, kind) for text in texts]
    values = np.array([value for value in held if value is not None], "M8[us]" if kind == "date" else float)
    return np.array([value is not None for value in held], dtype=bool), values


def span(values: Array, value: Value) -> tuple[int, int]:
    """How many of the sorted numbers or dates lie below ``value``, and how many at or below it."""
    if values.dtype.kind == "M":
        date = np.datetime64(str(value), "us")
        return int(values.searchsorted(date, "left")), int(values.searchsorted(date, "right"))
    # Python compares an int with a float exactly; NumPy would round both to 53 bits.
    return bisect_left(values, value, key=np.generic.item), bisect_right(values, value, key=np.generic.item)


def among(values: Array, wanted: Iterable[Value]) -> Mask:
    """Which of a column's sorted values are wanted.

    Text must match exactly: a part of a table that lacks ``a`` may hold an ``A`` that is another value.
    Up to ``MOST_ORDERED`` text values may be in a declared order instead.
    """
    if values.dtype == object and len(values) <= MOST_ORDERED:
        return np.fromiter(map(set(wanted).__contains__, values), bool, len(values))
    found = np.zeros(len(values), dtype=bool)
    for value in wanted:
        if values.dtype != object:
            found[slice(*span(values, value))] = True
        elif (at := bisect_left(values, value)) < len(values) and values[at] == value:
            found[at] = True
    return found
