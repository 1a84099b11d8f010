"""A rule with its counts on the whole table and its verdict."""

import math
from collections.abc import Callable, Iterable
from html import escape
from typing import Annotated, Any, Self, TypeVar, cast, overload

import numpy as np
import pandas as pd
from pydantic import PlainSerializer, WithJsonSchema, computed_field

from auditor.errors import InputError
from auditor.evidence.counts import Count, Counts, ratio
from auditor.evidence.rivals import Sampling
from auditor.evidence.verdicts import CONFIRMED, Verdict
from auditor.language.condition import Condition
from auditor.language.group import Group, Membership
from auditor.language.literal import as_number, as_text
from auditor.language.rule import Rule, read_for
from auditor.reading.raw import column_names
from auditor.record.base import Record, Summary
from auditor.record.lists import NO_MATHEMATICS, Records, Row
from auditor.record.text import CellText, GroupLabel, Name, Quote, TextKind
from auditor.table.column import Mask, Value, fold
from auditor.table.table import RARE, find
from auditor.wording import Bound, Over, amount, percent

T = TypeVar("T")
Strength = Annotated[float, WithJsonSchema({"anyOf": [{"type": "number"}, {"const": "Infinity"}]})]
RuleText = Annotated[Rule, PlainSerializer(str, return_type=str)]


def _without_blanks(part: Condition | Membership) -> dict[str, Any]:
    kept = {name: value for name, value in vars(part).items() if value is not None}
    return {**kept, "value": None} if kept.get("op") == "missing" else kept


Conditions = tuple[Annotated[Condition, PlainSerializer(_without_blanks)], ...]
Head = Annotated[tuple[Annotated[Membership, PlainSerializer(_without_blanks)], ...], TextKind.HEAD]


class HeldOut(Summary):
    """The counts on rows that played no part in choosing the rule. Its p-value comes from these."""

    tp: Count
    fp: Count
    fn: Count
    tn: Count
    precision: float
    gain: float

    @computed_field  # type: ignore[prop-decorator]
    @property
    def strength(self) -> Strength:
        return Counts(self.tp, self.fp, self.fn, self.tn).strength

    @property
    def recall(self) -> float:
        return Counts(self.tp, self.fp, self.fn, self.tn).recall


class Bin(Summary):
    """Rows of one value or range of a column. ``fires``: they satisfy the rule's condition on it."""

    label: CellText
    members: Count
    others: Count
    fires: bool
    unweighted: Annotated[tuple[int, int] | None, TextKind.PRIVATE] = None
    """With weights, the rows behind ``members`` and ``others``."""
    people: Annotated[tuple[int, int] | None, TextKind.PRIVATE] = None
    """Where people fill several rows, at least so many stand behind each."""


class Distribution(Summary):
    """A column's values in the group and outside it. Rare text values are pooled, never named."""

    column: Name
    bins: tuple[Bin, ...]


class Effect(Summary):
    """How often the outcome is the positive one where the rule fires, and elsewhere."""

    column: Name
    rate_fired: float
    rate_elsewhere: float
    difference: float | None
    """The difference between rows of the same group (Mantel-Haenszel); None if none can be compared."""
    interval: tuple[float, float] | None
    drives: bool
    """The interval excludes zero and the difference is at least five points."""


class Finding(Summary):
    """A rule as counted on every row. ``verdict`` is None for a rule that earned none."""

    protected: Name
    group: GroupLabel
    verdict: Verdict | None
    found_by: tuple[Name, ...]
    columns: tuple[Name, ...]
    """The user's own, also where a condition is on a column derived from them."""
    conditions: Conditions
    head: Head
    """The group, exactly: a value or band of each protected column."""
    tp: Count
    fp: Count
    fn: Count
    tn: Count
    recall: float
    precision: float
    coverage: float
    base_rate: float
    gain: float
    lift: float
    p_value: float
    """One-sided Fisher exact test, corrected for every rule and group that could have been tried."""
    precision_interval: tuple[float, float]
    recall_interval: tuple[float, float]
    unweighted: Annotated[tuple[int, int, int, int] | None, TextKind.PRIVATE] = None
    """With weights, the rows behind ``tp``, ``fp``, ``fn`` and ``tn``."""
    people: Annotated[tuple[int, int, int, int] | None, TextKind.PRIVATE] = None
    """Where people fill several rows, at least so many stand behind each."""
    held_out: HeldOut | None = None
    sampling: Annotated[Sampling | None, TextKind.PRIVATE] = None
    """For a rule with a verdict: what a gate needs to set it against other rows."""
    no_better_than: tuple[tuple[Name, ...], ...] = ()
    """The columns of each simpler rule that this one does not clearly beat. With any, it has no verdict."""
    rare_values: tuple[Quote, ...] = ()
    """Text values in the conditions that fewer than 10 people may have. The HTML report masks them."""
    same_rows_as: int | None = None
    """The position, from 0, of an earlier finding for this group that fires on nearly the same rows."""
    distributions: tuple[Distribution, ...] = ()
    effects: tuple[Effect, ...] = ()
    """On the prediction and on the label, for those that were named."""

    @classmethod
    def of(cls, rule: Rule, counts: Counts, **fields: Any) -> Self:
        return cls(
            protected=rule.protected,
            group=rule.group,
            columns=rule.sources,
            conditions=rule.conditions,
            head=rule.head.parts,
            unweighted=counts.unweighted,
            **cls.figures_of(counts),
            **fields,
        )

    @staticmethod
    def figures_of(counts: Counts) -> dict[str, Any]:
        names = "tp fp fn tn recall precision coverage base_rate gain lift precision_interval recall_interval"
        return {name: getattr(counts, name) for name in names.split()}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rule(self) -> RuleText:
        """In JSON, the text that ``auditor check`` takes."""
        return Rule(self.conditions, Group(self.head))

    @property
    def confirmed(self) -> bool:
        return self.verdict in CONFIRMED

    @property
    def word(self) -> str | None:
        """The verdict as a reader sees it. Precision and coverage tell kinds of proxy apart only in data."""
        return "proxy" if self.verdict in ("narrow", "concentrated") else self.verdict

    @computed_field  # type: ignore[prop-decorator]
    @property
    def strength(self) -> Strength:
        """How many times as often members match as everyone else; infinite if only members do."""
        strength = Counts(self.tp, self.fp, self.fn, self.tn).strength
        return Over(strength) if self.is_bounded and 0 < strength < math.inf else strength

    @property
    def is_bounded(self) -> bool:
        """True only in a masked copy, where few errors count as 10 and the figures are bounds."""
        return isinstance(self.fp, Bound) or isinstance(self.fn, Bound)

    @property
    def false_rate(self) -> float:
        """The share of everyone else that matches."""
        return ratio(self.fp, self.fp + self.tn)

    @property
    def separation(self) -> float:
        """Recall less the false positive rate, by which findings are ranked."""
        return Counts(self.tp, self.fp, self.fn, self.tn).separation

    @property
    def excess(self) -> float:
        """Hits beyond those that the base rate explains."""
        return Counts(self.tp, self.fp, self.fn, self.tn).excess

    @property
    def sentence(self) -> str:
        return self.sentence_about("rows")

    def sentence_about(self, rows: str) -> str:
        """``rows`` says what they are, such as "clients"."""
        rule = self.rule
        if self.is_bounded:
            members, others = amount(self.tp).capitalize(), amount(self.fp) if self.fp else "no"
            return (
                f"{members} {rows} where {rule.phrase} {rule.head.predicate}, and {others} other {rows} "
                f"match; the group is {percent(self.base_rate)} of all {rows}."
            )
        return (
            f"{amount(self.tp)} of the {amount(self.tp + self.fp)} {rows} where {rule.phrase} "
            f"{rule.head.predicate}, against {percent(self.base_rate)} of all {rows}."
        )

    def hits(self, frame: pd.DataFrame, **reading: Any) -> pd.DataFrame:
        """The rows where the rule fires and is right (TP)."""
        return self._rows(frame, reading, lambda fires, member: fires & member)

    def misses(self, frame: pd.DataFrame, **reading: Any) -> pd.DataFrame:
        """The members of the group on whom the rule does not fire (FN)."""
        return self._rows(frame, reading, lambda fires, member: ~fires & member)

    def errors(self, frame: pd.DataFrame, **reading: Any) -> pd.DataFrame:
        """The rows where the rule fires and is wrong (FP)."""
        return self._rows(frame, reading, lambda fires, member: fires & ~member)

    def _rows(self, frame: pd.DataFrame, reading: Any, pick: Callable[[Mask, Mask], Mask]) -> pd.DataFrame:
        if not isinstance(frame, pd.DataFrame):
            raise InputError(
                "Rows are picked from a pandas DataFrame. Read or convert the table into one first."
            )
        frame = self._audited(frame, reading)
        reading = {"protected": self.rule.head.columns, **reading}
        table = read_for(frame, (*self.rule.main_sources, *self.rule.head.columns), reading)
        rule = self.rule.spelt_for(table, reading)
        return frame.loc[pick(rule.fires(table), rule.head.mask(table)) & rule.head.known(table)]

    def _audited(self, frame: pd.DataFrame, reading: Any) -> pd.DataFrame:
        """Without the rows of the small groups that its audit left out."""
        names, audit = column_names(frame.columns)[0], self._origin.audit
        parts = [part for group in (audit.groups if audit else ()) for part in group.left_out]
        if not (parts := [part for part in parts if find(part.column, names)]):
            return frame
        columns = sorted({part.column for part in parts})
        table = read_for(frame, columns, {"protected": columns, **reading})
        kept: Mask = ~np.logical_or.reduce([part.mask(table) for part in parts])
        return frame.loc[kept]

    def __repr__(self) -> str:
        return f"<Finding {self.verdict or 'without verdict'}: {self.rule} ({self._figures})>"

    def __str__(self) -> str:
        return self.sentence

    @property
    def _figures(self) -> str:
        if self.withheld:
            return f"withheld, as it may describe fewer than {RARE} people"
        strength = "infinite" if math.isinf(self.strength) else amount(float(f"{+self.strength:.3g}"))
        strength = f"over {strength}" if isinstance(self.strength, Over) else strength
        return f"strength {strength}, recall {percent(self.recall)}, precision {percent(self.precision)}"

    def _repr_html_(self) -> str:
        if (shown := self._origin.masked(self)) is None:
            return "<p>A rule is withheld, as too few people stand behind it.</p>"
        said = "" if shown.withheld else f": {escape(shown.sentence)}"
        tested = "" if shown.withheld else f", corrected p-value {shown.p_value:.2g}"
        return (
            f'<div class="{" ".join(NO_MATHEMATICS)}"><p><b>{shown.verdict or "no verdict"}</b>{said}</p>'
            f"<p><code>{escape(str(shown.rule))}</code><br>{shown._figures}{tested}</p></div>"
        )

    # IPython prefers a class's own __repr__, which is not masked, to a method that it inherits.
    _repr_pretty_ = Record._repr_pretty_


COUNTS = ("tp", "fp", "fn", "tn")
FIGURES = (*COUNTS, "recall", "precision", "coverage", "base_rate", "gain", "lift", "p_value")
_FRAME_COLUMNS = ("protected", "group", "verdict", "rule", "columns", *FIGURES, "found_by", "strength")


class Findings(Records[Finding]):
    """Findings, best first."""

    @overload  # type: ignore[override]
    def __getitem__(self, at: int) -> Finding: ...
    @overload
    def __getitem__(self, at: slice) -> "Findings": ...
    def __getitem__(self, at: int | slice) -> "Finding | Findings":
        return cast("Finding | Findings", super().__getitem__(at))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(cls, handler(tuple[Finding, ...]))

    @property
    def confirmed(self) -> "Findings":
        return Findings(finding for finding in self if finding.confirmed)

    def filter(
        self,
        test: Callable[[Finding], bool] | None = None,
        *,
        protected: str | None = None,
        group: Value | None = None,
        verdict: str | None = None,
        column: str | None = None,
        engine: str | None = None,
    ) -> "Findings":
        """Those that pass ``test`` and match every keyword that is given.

        A name or a group that no finding spells exactly so is matched whatever its case and spacing.
        """
        protecteds = _meant(protected, {finding.protected for finding in self}, _same_name)
        labels = {finding.group for finding in self if finding.protected in protecteds}
        groups = _meant(group, labels, _same_group)
        columns = _meant(column, columns_of(self), _same_name)
        return Findings(
            finding
            for finding in self
            if finding.protected in protecteds
            and finding.group in groups
            and verdict in (None, finding.verdict)
            and (column is None or not columns.isdisjoint(finding.columns))
            and engine in (None, *finding.found_by)
            and (test is None or test(finding))
        )

    def sort(self, by: str | Callable[[Finding], Any], *, descending: bool = True) -> "Findings":
        """Ordered by a figure such as ``"recall"``, or by a function of the finding; largest first."""
        figures = [*FIGURES, "strength", "separation", "excess"]
        if isinstance(by, str) and by not in figures:
            raise InputError(f"Findings sort by {', '.join(figures)} or a function, not by {by!r}.")
        key = (lambda finding: getattr(finding, by)) if isinstance(by, str) else by
        return Findings(sorted(self, key=key, reverse=descending))

    def _rows(self, items: Any) -> tuple[list[tuple[Any, Row]], list[str]]:
        rows = [(f, {**vars(f), "rule": str(f.rule), "strength": f.strength}) for f in items]
        return rows, list(_FRAME_COLUMNS)

    def __repr__(self) -> str:
        return "Findings([" + "".join(f"\n  {finding!r}," for finding in self) + ("\n])" if self else "])")

    _repr_pretty_ = Records._repr_pretty_


def columns_of(findings: Iterable[Finding]) -> set[str]:
    return {column for finding in findings for column in finding.columns}


def _meant(typed: T | None, known: set[T], same: Callable[[T, T], bool]) -> set[T]:
    """What a user means by ``typed``: all for None, else the exact one, else those that are alike."""
    if typed is None:
        return known
    return {one for one in known if one == typed} or {one for one in known if same(typed, one)}


def _same_name(typed: str, name: str) -> bool:
    return find(str(typed), [name]) is not None


def _same_group(typed: Value, label: Value) -> bool:
    text = fold(as_text(typed))
    return text == fold(label) if isinstance(label, str) else as_number(text) == label
