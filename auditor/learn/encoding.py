"""Typed columns to a matrix of numbers, by a recipe that is learnt from training rows alone.

The recipe is plain numbers, since scikit-learn's fitted transformers are saved only as pickles, which run
code. Nor do they help to learn it: StandardScaler's scale is NaN for cells of 1e300, and OneHotEncoder takes
3 ms on 48,000 coded rows, against 0.6 ms for the one comparison here.

This is for networks and regressions, which need a feature for each category. Trees split a column as it is,
so they read one number a column: ``learn/boosting.py`` its codes, and ``model/reference.py`` its raw cells.
"""

from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
from pydantic import ConfigDict, Field

from auditor.errors import InputError
from auditor.pickles import Pickled
from auditor.record.base import Record
from auditor.table.column import Array, Column, Kind, Mask, fold
from auditor.table.table import RARE, Table

Extra = Literal["other", "missing"]

MOST_CATEGORIES = 200
_LIMIT = 10.0
"""Standard deviations at which a number is clipped, so that no outlier or infinity can swamp a model."""
_TEXT_VARIANCE = 16.0
"""Shared by all dimensions of an embedding. With one each, hundreds of them would escape the L2 term."""


class ColumnEncoding(Pickled, Record):
    """The features of one column: its number, categories or embedding, then those that ``extras`` names."""

    column: str
    kind: Kind | Literal["embedding"]
    categories: tuple[str, ...] = ()
    extras: tuple[Extra, ...] = ()
    centre: tuple[float, ...] = ()
    scale: float = 1.0

    @property
    def names(self) -> list[str]:
        if self.kind == "embedding":
            return [f"{self.column} [{at}]" for at in range(len(self.centre))]
        values = [f"{self.column} = {c}" for c in self.categories] if self.kind == "text" else [self.column]
        words = {"other": "is a rare value", "missing": "is missing"}
        return values + [f"{self.column} {words[extra]}" for extra in self.extras]

    def is_sound(self) -> bool:
        """Whether each feature has a centre that training could have given it, and the scale is usable."""
        if len(self.centre) != len(self.names) or not np.isfinite([*self.centre, self.scale]).all():
            return False
        shares = {"text": self.centre, "embedding": ()}.get(self.kind, self.centre[1:])
        return self.scale > 0 and all(0 <= share <= 1 for share in shares)

    def transform(self, column: Column, vectors: Array | None) -> Array:
        if self.kind == "embedding":
            assert vectors is not None
            return np.asarray((vectors - np.array(self.centre, np.float32)) / self.scale)
        if len(column.values) and column.kind != self.kind:
            raise InputError(
                f"{self.column!r} held {self.kind} values in training and now holds {column.kind}."
            )
        x = self.raw(column) - self.centre
        if self.kind != "text":
            x[:, 0] = np.nan_to_num(x[:, 0].clip(-_LIMIT * self.scale, _LIMIT * self.scale) / self.scale)
        return x.astype(np.float32)

    def raw(self, column: Column) -> Array:
        """Before centring and scaling; a missing number is NaN."""
        if self.kind != "text":
            numbers = column.numbers
            return np.column_stack([numbers, column.missing] if "missing" in self.extras else [numbers])
        exact = {value: at for at, value in enumerate(self.categories)}
        loose = {fold(value): at for value, at in exact.items()}
        extras = {extra: at for at, extra in enumerate(self.extras, start=len(exact))}
        other, missing = extras.get("other", -1), extras.get("missing", -1)  # -1 sets no feature
        positions = [exact.get(value, loose.get(fold(value), other)) for value in column.values]
        by_row = column.spread(np.array(positions, dtype=int), missing)
        return np.asarray(by_row[:, None] == np.arange(len(exact) + len(self.extras)))


class Encoder(Pickled, Record):
    """Numbers are standardised, categories one-hot and centred; rare and unseen ones share a feature."""

    model_config = ConfigDict(populate_by_name=True)

    encodings: tuple[ColumnEncoding, ...] = Field(validation_alias="blocks", serialization_alias="blocks")
    """A model's file calls them ``blocks``."""

    @classmethod
    def fit(
        cls, table: Table, columns: Sequence[str], text: str | None = None, vectors: Array | None = None
    ) -> "Encoder":
        """``vectors`` holds the embedding of ``text`` for each row of the table."""
        encodings = [
            _fit_numbers(table[name]) if table[name].ordered else _fit_categories(table[name])
            for name in columns
        ]
        if text is not None and vectors is not None:
            variance = float(vectors.var(axis=0, dtype=float).sum())
            if not variance:
                raise InputError(
                    f"Every text in {text!r} has the same embedding. Check --text and --embedding."
                )
            centre = tuple(vectors.mean(axis=0, dtype=float))
            scale = (variance / _TEXT_VARIANCE) ** 0.5
            encodings.append(ColumnEncoding(column=text, kind="embedding", centre=centre, scale=scale))
        return cls(encodings=tuple(encodings))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(encoding.column for encoding in self.encodings)

    @property
    def text(self) -> str | None:
        return next((encoding.column for encoding in self.encodings if encoding.kind == "embedding"), None)

    @property
    def features(self) -> list[tuple[str, str]]:
        """The name and the column of each feature."""
        return [(name, encoding.column) for encoding in self.encodings for name in encoding.names]

    def outside(self, columns: Collection[str]) -> Mask:
        """The features that do not come from these columns."""
        return np.array([column not in columns for _, column in self.features], dtype=bool)

    def without(self, columns: Collection[str]) -> "Encoder":
        return Encoder(
            encodings=tuple(encoding for encoding in self.encodings if encoding.column not in columns)
        )

    def transform(self, table: Table, vectors: Array | None = None) -> Array:
        parts = [encoding.transform(table[encoding.column], vectors) for encoding in self.encodings]
        return np.hstack([np.empty((table.rows, 0), np.float32), *parts], dtype=np.float32)


def commonest_codes(counts: Array, most: int) -> Array:
    return np.argsort(-counts, kind="stable")[:most]


def _fit_categories(column: Column) -> ColumnEncoding:
    counts = column.counts[:-1]
    frequent = commonest_codes(counts, MOST_CATEGORIES)
    frequent = np.sort(frequent[counts[frequent] >= RARE])
    extra_rows: dict[Extra, int] = {
        "other": counts.sum() - counts[frequent].sum(),
        "missing": column.counts[-1],
    }
    extras = {extra: rows for extra, rows in extra_rows.items() if rows}
    shares = np.array([*counts[frequent], *extras.values()]) / len(column.codes)
    return ColumnEncoding(
        column=column.name,
        kind="text",
        categories=tuple(column.values[frequent]),
        extras=tuple(extras),
        centre=tuple(shares.tolist()),
    )


def _fit_numbers(column: Column) -> ColumnEncoding:
    numbers = column.numbers
    mean, scale = _mean_and_scale(numbers[np.isfinite(numbers)])
    missing = float(column.missing.mean())
    return ColumnEncoding(
        column=column.name,
        kind=column.kind,
        extras=("missing",) if missing else (),
        centre=(mean, missing) if missing else (mean,),
        scale=scale,
    )


def _mean_and_scale(numbers: Array) -> tuple[float, float]:
    """The scale is the standard deviation, or 1 if the numbers do not vary."""
    if not len(numbers):
        return 0.0, 1.0
    if numbers.min() == numbers.max():
        return float(numbers[0]), 1.0
    peak = np.abs(numbers).max()  # squares of the numbers themselves could overflow
    return float((numbers / peak).mean() * peak), float((numbers / peak).std() * peak)
