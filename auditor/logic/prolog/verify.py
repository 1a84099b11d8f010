"""A second count of findings and scorecards, by SWI-Prolog, from their clauses and the cells alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from auditor.errors import EngineError
from auditor.evidence.roles import Roles
from auditor.language.rule import Rule
from auditor.logic.prolog.bridge import Module, Wanted, with_written
from auditor.logic.prolog.export import SCORE, scorecard_clauses
from auditor.record.finding import Finding
from auditor.record.scorecard import Scorecard, rules_of
from auditor.runtime import Run
from auditor.table.column import Array
from auditor.table.dataset import Dataset
from auditor.table.table import Table

_STEP = "Recounting in Prolog"
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class _Claim:
    """What the audit says of a clause: its TP and FP, and perhaps its FN and TN."""

    subject: str
    clause: str
    counts: tuple[float, ...]


def verify(findings: Sequence[Finding], dataset: Dataset, roles: Roles, run: Run) -> None:
    """Raise EngineError unless Prolog gets the same four counts for every finding."""
    claims = [
        _Claim(f"TP, FP, FN and TN of finding {number}", one.rule.prolog, (one.tp, one.fp, one.fn, one.tn))
        for number, one in enumerate(findings, 1)
    ]
    _check(claims, [finding.rule for finding in findings], [], dataset, roles, run)


def verify_scorecards(cards: Sequence[Scorecard], dataset: Dataset, roles: Roles, run: Run) -> None:
    """The same for each rule of a scorecard, and for the rows whose total reaches its cutoff."""
    claims, rules, program = [], [], [SCORE]
    for number, card in enumerate(cards, 1):
        if cut := card.cutoff:
            its_rules = rules_of(card)
            rules += its_rules
            program += scorecard_clauses(number, card)
            reached = f"{its_rules[0].head.prolog} :- score({number}, Row, Total), Total >= {cut.points}."
            counts = (cut.tp, cut.fp, cut.fn, cut.tn)
            claims.append(_Claim(f"TP, FP, FN and TN of scorecard {number}", reached, counts))
            claims += [
                _Claim(
                    f"TP and FP of rule {at} of scorecard {number}", rule.prolog, (one.members, one.others)
                )
                for at, (rule, one) in enumerate(zip(its_rules, card.rules, strict=True), 1)
            ]
    _check(claims, rules, program, dataset, roles, run)


def _check(
    claims: list[_Claim], rules: list[Rule], program: list[str], dataset: Dataset, roles: Roles, run: Run
) -> None:
    """The claims' clauses read the columns of ``rules``, and may call the clauses in ``program``."""
    if not claims:
        return
    weights = [] if roles.weight is None else [roles.weight]
    # Parts of a larger table report their own progress, and may be counted in other processes.
    inner = run if dataset.parts.in_memory else Run(1)
    work = partial(_recount, [claim.clause for claim in claims], program, rules, weights, inner)
    for claim, recount in zip(claims, dataset.parts.reduce(work, run, _STEP).tolist(), strict=True):
        # Sums of weights are stored to ten digits; counts of rows must be equal.
        slack = 1e-9 * sum(claim.counts) if weights else 0
        recounted = recount[: len(claim.counts)]
        if not all(
            math.isclose(a, b, rel_tol=0, abs_tol=slack) for a, b in zip(claim.counts, recounted, strict=True)
        ):
            raise EngineError(
                f"SWI-Prolog counts {claim.subject} as {_shown(recounted)}, "
                f"not {_shown(claim.counts)}. Do not rely on this audit."
            )


def _recount(
    clauses: list[str], program: list[str], rules: list[Rule], weights: list[str], run: Run, part: Table
) -> Array:
    read = [name for rule in rules for name in (*rule.facts, *rule.head.columns)]
    table = with_written(part, rules).select(read + weights)
    module = Module(table.columns, Wanted.by(rules))
    for clause in program:
        module.call("term_string(_Clause, Text), assertz(M:_Clause)", Text=clause)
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
