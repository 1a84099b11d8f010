"""A table, with the related rows that hang on it, as the plain lists from which Prolog makes its facts."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from auditor.language.formulas.aggregates import aggregates_among
from auditor.language.prolog import canonical
from auditor.linked.relations import Hanging
from auditor.table.column import Column, Value, to_value
from auditor.table.dataset import compact
from auditor.table.links import Linked, whole
from auditor.table.table import Table


@dataclass(frozen=True)
class Wanted:
    """The paths and the related columns that Prolog is to know."""

    paths: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()

    @classmethod
    def by(cls, names: Iterable[str]) -> "Wanted":
        """What conditions on these columns and formulas need."""
        aggregates = aggregates_among(names)
        columns = {column for aggregate in aggregates for column in aggregate.reads}
        return cls(tuple(sorted({aggregate.path for aggregate in aggregates})), tuple(sorted(columns)))

    @classmethod
    def everything(cls, linked: Linked | None, hidden: Collection[str] = ()) -> "Wanted":
        if linked is None:
            return cls()
        columns = (name for table in linked.tables.values() for name in table.columns if name not in hidden)
        return cls(tuple(linked.paths), tuple(columns))

    def cells_in(self, linked: Linked | None) -> int:
        tables = linked.tables.values() if linked else ()
        return sum(table.rows for table in tables for name in table.columns if name in self.columns)


@dataclass(frozen=True)
class Facts:
    cells: list[tuple[str, int, list[Value], list[int]]]
    """For each column: its name, the number of its first row, its values, and each row's code."""
    links: list[tuple[str, str, list[int], list[int]]]
    """For each step: its name, the table that it leads to, and its pairs of rows."""

    @classmethod
    def of(cls, table: Table, wanted: Wanted) -> "Facts":
        tables, links = [(0, table)], []
        if table.linked and wanted.paths:
            hanging = Hanging.along(map(table.linked.path, wanted.paths), table.linked)
            for own in hanging.tables.values():
                tables.append(
                    (own.first_row, own.select(name for name in wanted.columns if name in own.columns))
                )
            for step, (sources, targets) in hanging.links.items():
                links.append((step.name, whole(step.table), sources.tolist(), targets.tolist()))
        cells = [
            (name, first, _values(column), column.codes.tolist())
            for first, own in tables
            for name, column in compact(own).columns.items()
        ]
        return cls(cells, links)


def _values(column: Column) -> list[Value]:
    return [value if isinstance(value, str) else canonical(value) for value in map(to_value, column.values)]
