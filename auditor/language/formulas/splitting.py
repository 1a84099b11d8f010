"""Cells split into words or into options, once for each column in memory."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.language.formulas.one_column import as_arrow, casefolded
from auditor.reading.cells import Arrow, flags, matches
from auditor.reading.column_types.spelling import is_ascii
from auditor.table.column import Array, Column, Mask

Unit = Literal["word", "option"]

LETTER = r"\p{L}\p{M}\p{N}"
"""What words are made of, in any script."""
SEPARATORS = ";,|\n"
_AROUND_AN_OPTION = " \t\r[]'\""
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese put no space between words."""
_STRETCH = re.compile(f"([{UNSPACED}]+)|[^{UNSPACED}]+")
_BYTES_AT_ONCE = 1 << 24


@dataclass(frozen=True, eq=False)
class Index:
    """``matrix[value, item]`` is true where that value of a column holds that one of the ``items``."""

    items: Arrow
    matrix: Any

    def having(self, items: Iterable[str]) -> Mask:
        """The values that hold any of these."""
        held = np.zeros(self.matrix.shape[0], dtype=bool)
        held[self.of(list(items)).indices] = True
        return held

    def of(self, items: Any) -> Any:
        """The matrix with a column for each of these items, be it here or not."""
        return self.matrix @ self.places(items)

    def places(self, items: Any) -> Any:
        """``places[own, given]`` is true where one of its own items is that one of these."""
        from scipy import sparse

        at = pc.index_in(self.items, pa.array(items, self.items.type))
        here = np.flatnonzero(flags(at.is_valid()))
        places = (here, at.drop_null().to_numpy())
        return sparse.csc_array((np.ones(len(here), bool), places), (len(at), len(items)))


_INDEXES: WeakKeyDictionary[Column, dict[Unit, Index]] = WeakKeyDictionary()


def letters_of(cells: Arrow) -> str:
    """``LETTER`` takes longer to compile than a column of categories takes to search."""
    return "[:alnum:]" if is_ascii(cells) else LETTER


def index_of(column: Column, unit: Unit) -> Index:
    known = _INDEXES.setdefault(column, {})
    if unit not in known:
        known[unit] = _index(as_arrow(column), unit)
    return known[unit]


def _index(cells: Arrow, unit: Unit) -> Index:
    """A batch of cells at a time, since their pieces take several times the memory of the matrix."""
    from scipy import sparse

    step = max(1, len(cells) * _BYTES_AT_ONCE // max(1, cells.nbytes))
    batches = [_split(cells[start : start + step], unit) for start in range(0, max(1, len(cells)), step)]
    items = pc.dictionary_encode(pa.concat_arrays([pieces for pieces, _ in batches]))
    numbers = np.split(items.indices.to_numpy(), np.cumsum([len(pieces) for pieces, _ in batches])[:-1])
    blocks = [
        sparse.csr_array(
            (block.data, number[block.indices], block.indptr), (block.shape[0], len(items.dictionary))
        )
        for (_, block), number in zip(batches, numbers, strict=True)
    ]
    return Index(items.dictionary, sparse.vstack(blocks).tocsc())


def _split(cells: Arrow, unit: Unit) -> tuple[Arrow, Any]:
    """The distinct items of some cells, and which cell has which."""
    if unit == "option":
        pieces, matrix = _distinct(pc.split_pattern_regex(cells, f"[{SEPARATORS}]"))
        pieces = pc.utf8_trim(pieces, _AROUND_AN_OPTION)
    else:
        # Splitting at spaces is far quicker than by a pattern, and leaves few distinct pieces for that.
        spaced, by_space = _distinct(pc.ascii_split_whitespace(cells))
        pieces, by_pattern = _distinct(pc.split_pattern_regex(spaced, f"[^{letters_of(spaced)}]+"))
        if matches(pieces, f"[{UNSPACED}]").any():
            words = pa.array(map(_unspaced_words, pieces.to_pylist()), pa.large_list(pieces.type))
            pieces, by_script = _distinct(words)
            by_pattern = by_pattern @ by_script
        matrix = by_space @ by_pattern
    filled = flags(pc.not_equal(pieces, ""))
    starts = np.append(0, np.cumsum(filled))
    items, by_case = _distinct(pa.LargeListArray.from_arrays(starts, casefolded(pieces.filter(filled))))
    return items, matrix @ by_case


def _unspaced_words(piece: str) -> list[str]:
    """Where a script has no spaces, each character and each pair of neighbours counts as a word."""
    words: list[str] = []
    for stretch in _STRETCH.finditer(piece):
        text = stretch[0]
        words += (
            [text[at : at + size] for size in (1, 2) for at in range(len(text))] if stretch[1] else [text]
        )
    return words


def _distinct(lists: Arrow) -> tuple[Arrow, Any]:
    from scipy import sparse

    coded = pc.dictionary_encode(lists.flatten())
    starts: Array = lists.offsets.to_numpy().astype(np.int32)
    entries = (np.ones(len(coded), bool), coded.indices.to_numpy(), starts)
    return coded.dictionary, sparse.csr_array(entries, (len(lists), len(coded.dictionary)))
