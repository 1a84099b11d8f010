"""Columns that are computed from others. Once added, every stage takes them for columns like the rest.

Those that rules can define by themselves are formulas: see ``language/formula.py``.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from auditor.runtime import Run
from auditor.table.column import Column, Kind
from auditor.table.dataset import Dataset
from auditor.table.sketch import Sketch
from auditor.table.table import ColumnInfo, Table


class Derivation(Protocol):
    """How one column follows from others. It travels to Dask's workers, so it must pickle."""

    @property
    def name(self) -> str:
        """What rules call the column."""

    @property
    def kind(self) -> Kind: ...

    @property
    def sources(self) -> tuple[str, ...]:
        """The user's own columns behind it. Advice on what to drop names these."""

    @property
    def description(self) -> str:
        """Where it comes from, in a few words that quote no cell."""

    def compute(self, part: Table) -> Column:
        """The column for these rows. A row's cell must not depend on how the table is split into parts."""


def with_derived(dataset: Dataset, derivations: Sequence[Derivation], run: Run) -> Dataset:
    """The table with these columns after its own, whether it is held, streamed or on a cluster."""
    by_name = {derivation.name: derivation for derivation in derivations}
    parts = dataset.parts.map(lambda part: replace(part, columns=_Columns(part, by_name)))
    sketches = parts.reduce(lambda part: [Sketch.of(part[name]) for name in by_name], run, "Deriving columns")
    added = [
        ColumnInfo(
            name=derivation.name,
            kind=derivation.kind,
            distinct=len(sketch.values) if sketch.exact else None,
            missing=sketch.missing,
            read_as=derivation.description,
            derived_from=derivation.sources,
        )
        for derivation, sketch in zip(derivations, sketches, strict=True)
    ]
    info = replace(dataset.info, columns=(*dataset.info.columns, *added))
    return replace(dataset, info=info, parts=parts)


@dataclass(frozen=True, eq=False)
class _Columns(Mapping[str, Column]):
    """A part's own columns and the derived ones, each of which is computed when it is first asked for."""

    part: Table
    derivations: Mapping[str, Derivation]
    _computed: dict[str, Column] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Column:
        if name not in self.derivations:
            return self.part.columns[name]
        if name not in self._computed:
            self._computed[name] = self.derivations[name].compute(self.part)
        return self._computed[name]

    def __contains__(self, name: object) -> bool:
        return name in self.derivations or name in self.part.columns

    def __iter__(self) -> Iterator[str]:
        yield from self.part.columns
        yield from self.derivations

    def __len__(self) -> int:
        return len(self.part.columns) + len(self.derivations)
