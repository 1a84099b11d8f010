"""What the record says of groups that are known as chances: their rows, their calibration, and the doubts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from auditor.evidence.block import Block
from auditor.evidence.roles import Chances
from auditor.outcomes.estimates import are_many
from auditor.pipeline.prepare import Prepared
from auditor.record.audit import ChanceBand, ChancesRecord, GroupRecord
from auditor.record.outcomes import Outcomes
from auditor.record.text import group_name
from auditor.table.column import Array, Value
from auditor.table.dataset import add
from auditor.table.table import RARE, Doubt, Notice
from auditor.wording import blurred, counted, percent, series

_EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
_ROWS_NAMED, _GROUPS_NAMED = 5, 2


@dataclass(frozen=True)
class Described:
    record: ChancesRecord
    groups: tuple[GroupRecord, ...]
    """Those that the search does not have."""
    notices: tuple[Notice, ...]


def described(target: Chances, prepared: Prepared, outcomes: Sequence[Outcomes], few: int) -> Described:
    """``few`` is the most rows that under 10 people fill."""
    counts, faulty = prepared.blocks.reduce(
        partial(_count, target),
        prepared.run,
        "Counting the chances",
        lambda top, bottom: (add(top[0], bottom[0]), np.append(top[1], bottom[1])[:_ROWS_NAMED]),
    )
    known, estimated, missing, invalid = map(int, counts["kinds"])
    record = ChancesRecord(
        protected=target.name,
        columns=target.sources,
        known=known,
        estimated=estimated,
        missing=missing,
        invalid=invalid,
        calibration=tuple(
            band
            for group, columns, bands in zip(target.groups, target.columns, counts["bands"], strict=True)
            if columns
            for band in _calibration(group.label, bands, few)
        ),
    )
    groups = tuple(
        GroupRecord(
            protected=target.name,
            group=group.label,
            rows=round(rows),
            people=round(rows) if rows > few else min(round(rows), RARE - 1),
            share=round(weight / (counts["weights"].sum() or 1), 9),
            testable=False,
            estimated=True,
        )
        for group, rows, weight in zip(target.groups, counts["rows"], counts["weights"], strict=True)
        if group not in prepared.roles.groups
    )
    is_open = any(are_many(counts["estimated"], counts["rows"])) or not known
    compared = [one for one in outcomes if one.protected == target.name]
    notices: list[Notice] = list(_doubts(record, is_open, compared))
    faults = {
        "whose chances are missing": missing,
        "whose chances are out of range or do not add up": invalid,
    }
    if named := [f"{counted(blurred(rows), 'row')} {fault}" for fault, rows in faults.items() if rows]:
        examples = tuple(f"row {row + 1:,}" for row in prepared.dataset.in_source(faulty))
        notices.append(Notice(f"In no group of {target.name}: {series(named)}.", target.name, examples))
    return Described(record, groups, tuple(notices))


def _count(target: Chances, block: Block) -> tuple[dict[str, Any], Array]:
    """Counts that add up, and the first rows that are in no group."""
    table, size = block.table, len(target.groups)
    given, known, weights = target.given(table), target.known(table), block.roles.weights(table)
    usable, chances = given.any(axis=1), target.of_rows(table)[:, :size]
    lacking = np.any([table[name].missing for name in target.sources], axis=0)
    kinds = np.select([known < size, usable, lacking], [0, 1, 2], 3)
    checked, bands = usable & (known < size), []
    for at, chance in enumerate(given[checked].T):
        band, is_member = np.searchsorted(_EDGES[1:-1], chance + 1e-9), known[checked] == at
        bands.append([np.bincount(band, x * 1.0, len(_EDGES) - 1) for x in (is_member, ~is_member, chance)])
    counts = {
        "kinds": np.bincount(kinds, minlength=4),
        "rows": chances.sum(axis=0),
        "estimated": chances[kinds == 1].sum(axis=0),
        "weights": chances.sum(axis=0) if weights is None else weights @ chances,
        "bands": np.array(bands),
    }
    return counts, table.first_row + np.flatnonzero(kinds > 1)[:_ROWS_NAMED]


def _calibration(group: Value, counts: Array, few: int) -> Iterator[ChanceBand]:
    """Bands are joined until each has enough members, and enough others, to give nobody away."""
    start = 0
    for stop in range(1, len(_EDGES)):
        (members, others, chances), rest = counts[:, start:stop].sum(axis=1), counts[:2, stop:].sum(axis=1)
        if min(members, others) > few and (stop == len(_EDGES) - 1 or rest.min() > few):
            rows = members + others
            yield ChanceBand(
                group=group,
                low=_EDGES[start],
                high=_EDGES[stop],
                rows=rows,
                mean_chance=round(chances / rows, 9),
                share=members / rows,
            )
            start = stop


def _doubts(record: ChancesRecord, is_open: bool, outcomes: Sequence[Outcomes]) -> Iterator[Doubt]:
    """Known rows correct an estimate, but cannot show that they are a fair sample. So they clear nobody."""
    name, rows = record.protected, record.known + record.estimated
    doubt = partial(Doubt, column=name, kind="chances")
    if is_open:
        known = (
            f"for only {percent(blurred(record.known) / rows)} of the rows"
            if record.known
            else "only as chances"
        )
        so = "its gaps are estimates, which clear no group" if outcomes else "its proxies may be missed"
        yield doubt(
            f"{name} is known {known}, so {so}", way_out=f"record {name} for nine in ten of each group"
        )
    if unlike := list(dict.fromkeys(column for one in outcomes for column in one.unlike_in)):
        yield doubt(f"the rows whose {name} is known are plainly unlike the rest in {series(unlike[:3])}")
    rows_without = [row for one in outcomes for row in one.groups if row.no_estimate and row.rows >= RARE]
    if names := list(dict.fromkeys(group_name(name, row.group) for row in rows_without)):
        who = series(names) if len(names) <= _GROUPS_NAMED else f"{len(names):,} groups of {name}"
        yield doubt(f"the chances give no figure for {who}")
