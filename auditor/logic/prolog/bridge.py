"""SWI-Prolog inside this process, through janus-swi, and tables as its facts (prolog/cells.pl)."""

import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from auditor.errors import MissingDependencyError
from auditor.language.formula import with_formulas
from auditor.language.formulas.one_column import Written
from auditor.language.prolog import canonical, is_predicate
from auditor.language.rule import Rule
from auditor.linked.relations import Hanging
from auditor.table.column import Column, Value, to_value
from auditor.table.dataset import compact
from auditor.table.links import whole
from auditor.table.table import Linked, Table


@dataclass(frozen=True)
class Wanted:
    """The paths and the related columns that Prolog is to know."""

    paths: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()

    @classmethod
    def by(cls, rules: Iterable[Rule]) -> "Wanted":
        aggregates = [aggregate for rule in rules for aggregate in rule.aggregates]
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
            for related in hanging.tables.values():
                tables.append(
                    (
                        related.first_row,
                        related.select(name for name in wanted.columns if name in related.columns),
                    )
                )
            for step, (sources, targets) in hanging.links.items():
                links.append((step.name, whole(step.table), sources.tolist(), targets.tolist()))
        cells = [
            (name, first, _values(column), column.codes.tolist())
            for first, part in tables
            for name, column in compact(part).columns.items()
        ]
        return cls(cells, links)


def with_written(table: Table, rules: Iterable[Rule]) -> Table:
    """With the rules' formulas that Prolog is given as facts, since no typed cell shows them."""
    return with_formulas(table, (one for rule in rules for one in rule.formulas if isinstance(one, Written)))


def _values(column: Column) -> list[Value]:
    return [value if isinstance(value, str) else canonical(value) for value in map(to_value, column.values)]


_serials = itertools.count()


def source(name: str) -> str:
    return str(files("auditor.prolog").joinpath(name))


@cache
def janus() -> Any:
    try:
        import janus_swi
    except ImportError as error:
        cause = "is not installed" if error.name == "janus_swi" else f"does not load ({error})"
        raise MissingDependencyError(
            f"The bridge to Prolog {cause}. Put SWI-Prolog 9.2 or later on PATH "
            "(conda-forge has swi-prolog), then run: pip install 'proxy-auditor[prolog]'"
        ) from None
    for name in ("cells.pl", "findings.pl"):
        janus_swi.query_once("use_module(File, [])", {"File": source(name)})
    janus_swi.heartbeat()  # Python handles Ctrl-C only when Prolog gives it a turn.
    return janus_swi


def access(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, "predicate" if is_predicate(name) else "cell") for name in names]


class Module:
    """A Prolog module of its own, which holds some columns and findings."""

    def __init__(self, columns: Iterable[str], related: Wanted | None = None) -> None:
        self.related = related or Wanted()
        self.name = f"auditor_table_{next(_serials)}"
        self.call(
            "auditor_cells:declare_table(M, Columns)", Columns=access([*columns, *self.related.columns])
        )
        if self.related.paths:
            self.call("auditor_cells:declare_links(M, plain)")
        self.call("dynamic([M:finding/3, M:fires/2, M:in_group/2])")

    def call(self, goal: str, **inputs: Any) -> Any:
        """``goal`` is always our own text; data travels in ``inputs``."""
        try:
            return janus().query_once(goal, {"M": self.name, **inputs})
        except janus().PrologError as error:
            if str(error).startswith("Python 'KeyboardInterrupt'"):
                raise KeyboardInterrupt from None
            raise

    def add_rows(self, table: Table) -> None:
        self.call("auditor_cells:add_rows(M, 0, Count)", Count=table.rows)
        facts = Facts.of(table, self.related)
        for name, first, values, codes in facts.cells:
            goal = "auditor_cells:add_cells(M, Name, First, Values, Codes)"
            self.call(goal, Name=name, First=first, Values=values, Codes=codes)
        for step, end, sources, targets in facts.links:
            goal = "auditor_cells:add_links(M, Step, Table, Sources, Targets)"
            self.call(goal, Step=step, Table=end, Sources=sources, Targets=targets)

    def add_finding(self, number: int, verdict: str | None, clause: str) -> None:
        goal = "auditor_findings:add_finding(M, Number, Verdict, Text)"
        self.call(goal, Number=number, Verdict=verdict or "none", Text=clause)

    def clear_rows(self) -> None:
        self.call("auditor_cells:clear_rows(M)")
