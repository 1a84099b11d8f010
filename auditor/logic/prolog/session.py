"""A table and its findings in SWI-Prolog, to be questioned."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from auditor.errors import InputError, OutOfTimeError
from auditor.language.condition import Condition
from auditor.language.formula import Formula
from auditor.language.formulas.aggregates import Aggregate, Total
from auditor.language.literal import literal
from auditor.language.prolog import Variables, term
from auditor.language.rule import Rule, prolog_body
from auditor.logic.prolog.bridge import Module, Wanted, with_written
from auditor.record.finding import Finding
from auditor.table.column import Value
from auditor.table.table import Table


@dataclass(frozen=True)
class ConditionOnRow:
    """One condition on one row. ``cells`` has what it looked at, with None for a missing cell."""

    condition: Condition
    holds: bool
    cells: dict[str, Value | None]

    def __str__(self) -> str:
        seen = ", ".join(
            f"{name} is {'missing' if x is None else literal(x)}" for name, x in self.cells.items()
        )
        return f"{self.condition}: {'holds' if self.holds else 'fails'} ({seen})"


@dataclass(frozen=True)
class Explanation:
    """Why a rule fires on a row, or does not. ``member`` is None where the protected value is missing."""

    rule: Rule
    row: int
    fires: bool
    member: bool | None
    steps: tuple[ConditionOnRow, ...]

    def __str__(self) -> str:
        standing = {True: "is in the group", False: "is not in the group", None: "has no protected value"}
        verb = "fires" if self.fires else "does not fire"
        summary = f"The rule {verb} on row {self.row}, which {standing[self.member]}."
        return "\n  ".join([summary, *map(str, self.steps)])


class Knowledge:
    def __init__(self, table: Table, findings: Sequence[Finding], seconds: float) -> None:
        self.rows, self.findings, self.seconds = table.rows, findings, seconds
        table = with_written(table, (finding.rule for finding in findings))
        self.module = Module(table.columns, Wanted.everything(table.linked))
        self.module.add_rows(table)
        for number, finding in enumerate(findings):
            self.module.add_finding(number, finding.verdict, finding.rule.prolog)

    def query(self, goal: str, limit: int | None = None) -> list[dict[str, Any]]:
        if limit is not None and not (isinstance(limit, Integral) and limit > 0):
            raise InputError(f"limit must be a whole number above 0, not {limit!r}.")
        result = self.module.call(
            "auditor_findings:answers(M, Text, Most, Seconds, Result)",
            Text=goal,
            Most=int(limit) if limit else "infinite",
            Seconds=self.seconds,
        )["Result"]
        if "late" in result:
            raise OutOfTimeError(
                f"The query ran for {self.seconds:g} s. Give it a limit, or raise task_timeout."
            )
        if "error" in result:
            raise InputError(
                f"Prolog cannot answer {goal!r}: {' '.join(result['error'].split()).rstrip('.')}."
            )
        return [dict(answer) for answer in result["answers"]]

    def why(self, finding: Finding | int, row: int) -> Explanation:
        if isinstance(finding, Finding) and finding in self.findings:
            finding = self.findings.index(finding)
        if not (isinstance(finding, Integral) and 0 <= int(finding) < len(self.findings)):
            raise InputError(
                f"Give one of the audit's {len(self.findings)} findings, or its position from 0."
            )
        if not (isinstance(row, Integral) and 0 <= row < self.rows):
            raise InputError(f"A row is a position from 0 to {self.rows - 1}, not {row!r}.")
        rule = self.findings[int(finding)].rule

        def holds(goal: str) -> bool:
            return bool(self.query(f"Row = {row}, {goal}", 1))

        def cell(name: str) -> Value | None:
            return next((found["X"] for found in self.query(f"cell({row}, {term(name)}, X)")), None)

        def looked_at(column: str, formula: Formula | None) -> dict[str, Value | None]:
            """Related rows may be many, so it is their total that is shown."""
            if not isinstance(formula, Aggregate):
                return {name: cell(name) for name in (formula.facts if formula else [column])}
            total = formula if isinstance(formula, Total) else Total(formula.path, formula.where)
            variables = Variables()
            found = self.query(f"Row = {row}, {', '.join(total.goals(variables))}", 1)
            return {total.phrase: found[0][variables[total.name]] if found else None}

        def step(condition: Condition) -> ConditionOnRow:
            formulas, cells = {formula.name: formula for formula in condition.formulas}, {}
            for column in condition.columns:
                cells |= looked_at(column, formulas.get(column))
            return ConditionOnRow(condition, holds(prolog_body([condition])), cells)

        steps = tuple(map(step, rule.conditions))
        known = all(cell(name) is not None for name in rule.head.columns)
        member = holds(f"in_group({finding}, Row)") if known else None
        return Explanation(rule, int(row), holds(f"fires({finding}, Row)"), member, steps)
