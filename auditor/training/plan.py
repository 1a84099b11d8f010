"""All that is settled before a model is trained: the test rows, Z, the environments and the columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.errors import InputError
from auditor.evidence.roles import Roles, Target
from auditor.language.formula import with_formulas
from auditor.language.rule import Rule
from auditor.learn.comparing import Cases
from auditor.learn.splits import hold_back
from auditor.outcomes.kinds import Outcome
from auditor.outcomes.reading import OutcomeValues
from auditor.record.finding import Finding, Findings
from auditor.record.training import Environment, Proxy, Split
from auditor.settings import Settings
from auditor.settings.training import TrainSettings
from auditor.table.column import Array, Mask, to_value
from auditor.table.dataset import compact
from auditor.table.table import Table, TableInfo, resolve, split_entry
from auditor.training import environments, proxy
from auditor.training.environments import SMALLEST_CELL, Draw, counts
from auditor.wording import blurred, counted

RARE_LABEL = 0.2
"""A label is rare if one of its two classes has a smaller share of the rows."""
_TEST_SHARES = {"shift": 0.5, "partition": 0.2}


@dataclass(frozen=True, eq=False)
class Plan:
    """``y``, ``groups``, ``people`` and each of ``zs`` have an entry for each row of ``table``.

    ``training`` and ``test`` are row numbers. Without --id, each row is a person of its own.
    """

    table: Table
    info: TableInfo
    audit: Settings
    settings: TrainSettings
    outcome: Outcome
    y: Array
    zs: Sequence[Mask]
    groups: Array
    target: Target
    people: Array
    proxy: Proxy
    training: Array
    test: Array
    columns: tuple[str, ...]
    text: str | None
    notes: tuple[str, ...]

    @property
    def z(self) -> Mask:
        return self.zs[0]

    @property
    def switches(self) -> tuple[float, ...]:
        """Those of constructed environments. A partition has none."""
        return self.settings.switch if self.settings.environments == "shift" else ()

    @cached_property
    def patterns(self) -> Array:
        """One number for the values of all Zs."""
        return np.unique(np.column_stack(self.zs), axis=0, return_inverse=True)[1]

    @property
    def rarer_share(self) -> float:
        rate = float(self.y[self.training].mean())
        return min(rate, 1 - rate)

    @property
    def rare_label(self) -> bool:
        return self.rarer_share < RARE_LABEL

    def draw(self, random: np.random.Generator) -> Draw:
        settings = self.settings
        if settings.environments == "shift":
            return environments.shift(self.training, self.z, self.y, settings.switch, random)
        if settings.split_by is not None:
            return environments.split_by(self.table[settings.split_by], self.training, self.z, self.y, random)
        return environments.partition(self.training, self.zs, self.y, random)

    @cached_property
    def test_environments(self) -> dict[Split, Environment]:
        """Every test has all the test rows. Weights give it the share in which Z and the label differ."""
        cells = counts(self.z[self.test], self.y[self.test])
        switches: dict[Split, float | None] = {}
        if self.settings.environments == "shift":
            environments.require_cells(cells, SMALLEST_CELL, "test")
            switches["in-distribution"] = round(float(np.mean(self.settings.switch)), 9)
        if cells.min() >= SMALLEST_CELL:
            switches["shifted"] = self.settings.test_switch
        switches["natural"] = None
        return {use: environments.described(f"{use} test", use, p, cells) for use, p in switches.items()}

    def cases(self, split: Split) -> Cases:
        rows, switch = self.test, self.test_environments[split].switch
        y = self.y[rows]
        weights = (
            np.ones(len(y)) if switch is None else len(y) * environments.reweighted(self.z[rows], y, switch)
        )
        return Cases(y, weights, self.people[rows], {self.target: self.groups[rows]})

    def random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.audit.seed, 1, *purpose])


def make_plan(
    table: Table,
    info: TableInfo,
    roles: Roles,
    audit: Settings,
    settings: TrainSettings,
    *,
    discover: Callable[[Table], Findings],
    count: Callable[[Rule], Finding],
) -> Plan:
    """``table`` is the table that ``info`` describes, or a sample of it."""
    assert roles.label is not None
    label = compact(table.select([roles.label]))[roles.label]
    cells = OutcomeValues(label.name, label.kind, [to_value(value) for value in label.values])
    bare = [entry for entry in audit.positive if not split_entry(entry, [roles.prediction or ""])[0]]
    outcome = cells.decision(cells.named_in(audit.positive) or bare)
    if len(cells.values) < 2 or (len(cells.values) > 2 and not outcome.directed):
        raise InputError(f"{label.name!r} is not binary. Name the positive class with --positive.")
    y = outcome.labels(table).astype(int)
    notes = _notes(table, info, roles, int((y == 2).sum()))
    text = None if settings.text is None else table[settings.text].name
    _check_columns(table, roles, text, settings.split_by)
    people = roles.person_of_each(table)
    training, test = _split(np.flatnonzero(y < 2), people, roles, audit.seed, settings)

    chosen = proxy.choose(compact(table.take(training)), roles, settings, discover, count)
    groups, group_count = chosen.target.labels(table), len(chosen.target.groups)
    if unknown := int(((groups == group_count) & (y < 2)).sum()):
        fate = "are in no distance" if chosen.rules else "are left out"
        notes.append(f"Rows without a value of {chosen.target.name} ({blurred(unknown):,.0f}) {fate}.")
        if not chosen.rules:
            test, training = (rows[groups[rows] < group_count] for rows in (test, training))
    if len(roles.targets) > 1:
        notes.append(f"Distances are measured for {chosen.target.name} alone, the column that Z points to.")
    fired = [finding.rule.fires(table) for finding in chosen.rules] or [chosen.group.mask(table)]
    zs = [environments.oriented(fires, y, training) for fires in fired]
    flipped = bool(zs[0][0] != fired[0][0])

    # A predicate of the user's background knowledge is not in the frames that a saved model will get.
    sources = {column.name: column.derived_from for column in info.columns}
    columns = [name for name in roles.candidates if not sources.get(name) and name != text]
    # No column of the main table holds what a rule asks of related rows, so the models are given that too.
    asked = [formula for finding in chosen.rules for formula in finding.rule.aggregates]
    table = with_formulas(table, asked)
    columns += [formula.name for formula in asked]
    columns += roles.protected if settings.explicit else ()
    if not columns and text is None:
        raise InputError(
            "No column is left for a model to read. Ignore fewer columns, or name one with --text."
        )
    if settings.proxy_column:
        dropped = {resolve(name, table.columns) for name in settings.proxy_column}
        if unread := sorted(dropped - {*columns, text}):
            raise InputError(f"--proxy-column {unread[0]!r} is not among the columns that the models read.")
    else:
        dropped = {source for name in chosen.named for source in sources.get(name) or (name,)}
        dropped.update(formula.name for formula in asked)
        for z in zs:
            dropped.update(proxy.stand_ins(table.take(training), z[training], people[training], columns))
    carriers = tuple(name for name in (*columns, text) if name is not None and name in dropped)

    record = Proxy(
        source=chosen.source,
        protected=chosen.target.name,
        group=chosen.group.label,
        rules=chosen.rules,
        flipped=flipped,
        columns=carriers,
        sentence=proxy.describe(chosen, carriers, bool(settings.proxy_column), flipped),
    )
    plan = Plan(
        table=table,
        settings=settings,
        info=info,
        audit=audit,
        outcome=outcome,
        y=y,
        zs=zs,
        groups=groups,
        target=chosen.target,
        people=people,
        proxy=record,
        training=training,
        test=test,
        columns=tuple(columns),
        text=text,
        notes=tuple(notes),
    )
    # Rows that are too few are refused before the audit, which may take long.
    plan.draw(plan.random(3, 0))
    plan.cases("natural")
    return plan


def _check_columns(table: Table, roles: Roles, text: str | None, split_by: str | None) -> None:
    split_by = None if split_by is None else table[split_by].name
    if text in (roles.label, *roles.protected):
        raise InputError(f"--text {text!r} is the label or a protected column. Name the column of free text.")
    if split_by == roles.label:
        raise InputError(
            "An environment needs both classes, so --split-by cannot be the label. Name another column."
        )
    if roles.people is not None and roles.people.column in (text, split_by):
        flag = "--text" if roles.people.column == text else "--split-by"
        raise InputError(f"{flag} cannot be the --id column, which only tells people apart. Name another.")


def _split(
    rows: Array, people: Array, roles: Roles, seed: int, settings: TrainSettings
) -> tuple[Array, Array]:
    """The training rows and the test rows. No person is in both."""
    share = settings.test_share or _TEST_SHARES[settings.environments]
    held = hold_back(people[rows], share, np.random.default_rng([seed, 0]))
    training, test = rows[~held], rows[held]
    trained, tested = (len(np.unique(people[part])) for part in (training, test))
    if min(trained, tested) < environments.SMALLEST // 2:
        sizes = f"{counted(trained, 'training row')} and {counted(tested, 'test row')}"
        if roles.people is not None:
            sizes = (
                f"{trained:,} of the people in {roles.people.column} for training and {tested:,} for testing"
            )
        raise environments.TooFewRowsError(f"{sizes} are too few. Use more rows, or change --test-share.")
    return training, test


def _notes(table: Table, info: TableInfo, roles: Roles, unlabelled: int) -> list[str]:
    notes = []
    if table.rows < info.rows:
        notes.append(f"Training and testing use a seeded sample of {table.rows:,} of the {info.rows:,} rows.")
    if unlabelled:
        notes.append(f"Rows without a label ({blurred(unlabelled):,.0f}) are left out.")
    if roles.people is not None:
        notes.append(
            f"Rows are held back, and intervals worked out, by person, as {roles.people.column} tells them."
        )
    if roles.weight is not None:
        notes.append(
            f"{roles.weight} weights the search for Z. Training and its figures count each row once."
        )
    return notes
