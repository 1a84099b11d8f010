"""A second count of every finding, by SWI-Prolog, from its printed clause and the cells alone."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from auditor.errors import EngineError
from auditor.evidence.roles import Roles
from auditor.language.formula import facts_of, selected
from auditor.prolog_bridge.bridge import Module
from auditor.record.finding import Finding
from auditor.runtime import Run
from auditor.table.column import Array
from auditor.table.dataset import Dataset
from auditor.table.table import Table

_STEP = "Recounting in Prolog"
_ROWS_AT_ONCE = 10_000


def verify(findings: Sequence[Finding], dataset: Dataset, roles: Roles, run: Run) -> None:
    """Raise EngineError unless Prolog gets the same four counts for every finding."""
    if not findings:
        return
    weights = [] if roles.weight is None else [roles.weight]
    named = [name for finding in findings for name in (*finding.rule.columns, *finding.rule.head.columns)]
    columns = facts_of(named + weights)
    clauses = [finding.rule.prolog for finding in findings]
    # Parts of a larger table report their own progress, and may be counted in other processes.
    inner = run if dataset.parts.in_memory else Run(1)
    recounts = dataset.parts.reduce(partial(_recount, clauses, columns, weights, inner), run, _STEP)
    for number, (finding, recount) in enumerate(zip(findings, recounts.tolist(), strict=True), 1):
        counts = (finding.tp, finding.fp, finding.fn, finding.tn)
        # Sums of weights are stored to ten digits; counts of rows must be equal.
        slack = 1e-9 * sum(counts) if weights else 0
        if not all(
            math.isclose(a, b, rel_tol=0, abs_tol=slack) for a, b in zip(counts, recount, strict=True)
        ):
            raise EngineError(
                f"SWI-Prolog counts TP, FP, FN and TN of finding {number} as {_shown(recount)}, "
                f"not {_shown(counts)}. Do not rely on this audit."
            )


def _recount(clauses: list[str], columns: list[str], weights: list[str], run: Run, part: Table) -> Array:
    module, table = Module(columns), selected(part, columns)
    for number, clause in enumerate(clauses):
        module.add_finding(number, None, clause)
    counts = np.zeros((len(clauses), 4))
    for start in range(0, table.rows, _ROWS_AT_ONCE):
        run.report(_STEP, start, table.rows)
        try:
            module.add_rows(table.take(np.arange(start, min(start + _ROWS_AT_ONCE, table.rows))))
            for number in range(len(clauses)):
                if run.expired:
                    raise EngineError("The time ran out before SWI-Prolog had recounted the findings.")
                goal = "auditor_findings:recount(M, Number, Weights, Counts)"
                counts[number] += module.call(goal, Number=number, Weights=weights)["Counts"]
        finally:
            module.clear_rows()
    run.report(_STEP, table.rows, table.rows)
    return counts


def _shown(counts: Sequence[float]) -> str:
    return ", ".join(f"{count:.12g}" for count in counts)
