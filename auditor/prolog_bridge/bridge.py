"""SWI-Prolog inside this process, through janus-swi, and tables as its facts (prolog/cells.pl)."""

import itertools
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from auditor.errors import MissingDependencyError
from auditor.language.prolog import is_predicate
from auditor.prolog_bridge.facts import Facts, Wanted
from auditor.table.table import Table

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
        for name, first, own, codes in facts.cells:
            goal = "auditor_cells:add_cells(M, Name, First, Values, Codes)"
            self.call(goal, Name=name, First=first, Values=own, Codes=codes)
        for step, end, sources, targets in facts.links:
            goal = "auditor_cells:add_links(M, Step, Table, Sources, Targets)"
            self.call(goal, Step=step, Table=end, Sources=sources, Targets=targets)

    def add_finding(self, number: int, verdict: str | None, clause: str) -> None:
        goal = "auditor_findings:add_finding(M, Number, Verdict, Text)"
        self.call(goal, Number=number, Verdict=verdict or "none", Text=clause)

    def clear_rows(self) -> None:
        self.call("auditor_cells:clear_rows(M)")
