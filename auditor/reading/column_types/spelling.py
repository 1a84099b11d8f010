"""Text cells: which ones are missing, and which spellings mean one value."""

import unicodedata
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.reading.cells import ALWAYS_MISSING, MARKERS, TEXT, Arrow, flags, trim
from auditor.table.column import Array, Mask, fold

FEW = 64
"""Up to this many cells, Python is done before Arrow has set up its work."""


def is_ascii(cells: Arrow) -> bool:
    return bool(flags(pc.string_is_ascii(cells)).all())


def tidy(cells: Arrow) -> Arrow:
    """Without padding, and with each accent joined to its letter."""
    return trim(cells if is_ascii(cells) else normalize(cells, "NFC"))


def normalize(cells: Arrow, form: Literal["NFC", "NFKC"]) -> Arrow:
    # Arrow's utf8_normalize decomposes but does not compose.
    return pa.array([unicodedata.normalize(form, cell) for cell in cells.to_pylist()], TEXT)


def keys(cells: Arrow, keep_case: bool = False) -> Arrow:
    """``fold`` of each tidy cell."""
    if len(cells) <= FEW or not is_ascii(cells):
        folded = [" ".join(cell.split()) if keep_case else fold(cell) for cell in cells.to_pylist()]
        return pa.array(folded, TEXT)
    spaced = pc.replace_substring_regex(cells, r"[\s\v\x1c-\x1f]{2,}|[\t\n\v\f\r\x1c-\x1f]", " ")
    return spaced if keep_case else pc.ascii_lower(spaced)


def among(cells: Arrow, words: frozenset[str]) -> Mask:
    """Which tidy cells are one of these folded words."""
    if len(cells) <= FEW:
        return np.array([fold(cell) in words for cell in cells.to_pylist()], dtype=bool)
    compared = pc.ascii_lower(cells) if words <= ALWAYS_MISSING | MARKERS else keys(cells)
    return flags(pc.is_in(compared, pa.array(words, TEXT)))


def rank(cells: Arrow) -> tuple[Arrow, Array]:
    """The sorted distinct cells, and each cell's position among them."""
    hashed = pc.dictionary_encode(cells)
    order = pc.sort_indices(hashed.dictionary).to_numpy()
    positions = np.empty(len(order), np.intp)
    positions[order] = np.arange(len(order))
    return hashed.dictionary.take(order), positions[hashed.indices.to_numpy()]


def total(cells: Arrow, counts: Array) -> tuple[Arrow, Array]:
    """The distinct cells, each with the sum of its counts."""
    hashed = pc.dictionary_encode(cells)
    return hashed.dictionary, np.bincount(hashed.indices.to_numpy(), counts).astype(np.int64)


def loose_key(cell: str) -> str:
    """``fold``, despite a final full stop and the form of a letter too."""
    return fold(unicodedata.normalize("NFKC", cell)).rstrip(".")


def merges(raw: Arrow, counts: Array, keep_case: bool, loosely: bool) -> tuple[int, dict[str, list[str]]]:
    """How many values these distinct cells spell, and the cells of each value that has several.

    A value takes its commonest spelling, or the first in order of the commonest, whatever the row order.
    """
    cells = tidy(raw)
    compared = pa.array(map(loose_key, cells.to_pylist()), TEXT) if loosely else keys(cells, keep_case)
    hashed = pc.dictionary_encode(compared)
    if len(hashed.dictionary) == len(raw):
        return len(raw), {}
    value = hashed.indices.to_numpy()
    shared = np.bincount(value)[value] > 1
    spellings: dict[int, dict[str, int]] = {}
    written: dict[int, list[str]] = {}
    for key, cell, original, count in zip(
        value[shared],
        cells.filter(shared).to_pylist(),
        raw.filter(shared).to_pylist(),
        counts[shared],
        strict=True,
    ):
        rows = spellings.setdefault(key, {})
        rows[cell] = rows.get(cell, 0) + count
        written.setdefault(key, []).append(original)
    merged = {
        max(sorted(rows), key=rows.__getitem__): sorted(written[key]) for key, rows in spellings.items()
    }
    return len(hashed.dictionary), dict(sorted(merged.items()))
