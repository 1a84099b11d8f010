"""The parts of the record that say what was audited, what was searched and which findings say the same."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import cast

import numpy as np

from auditor.evidence.assign import named_columns
from auditor.evidence.block import ROWS, Block
from auditor.evidence.ceilings import ceilings
from auditor.evidence.counts import Count, effective_rows, least_people
from auditor.evidence.validate import Judged
from auditor.language.rule import Rule
from auditor.pipeline.prepare import Prepared
from auditor.pipeline.small_groups import sizes_of
from auditor.record.audit import ColumnRecord, GroupRecord, Role, Search, Source
from auditor.record.finding import Finding, Findings, HeldOut
from auditor.runtime import Run
from auditor.search.distribution import distributions
from auditor.search.engine import Reach
from auditor.search.rarity import rare_values
from auditor.settings.links import is_url
from auditor.table.column import Array
from auditor.table.dataset import Parts
from auditor.wording import counted, series

_MOST_DISTRIBUTIONS = 500
SAME_ROWS = 0.9
"""The share of the rows of either rule that both must fire on."""
_MOST_COMPARED = 500


def columns(prepared: Prepared, little_tested: Mapping[str, str]) -> tuple[ColumnRecord, ...]:
    info = prepared.dataset.info
    named = {
        name: "ignored" if role == "ignore" else role
        for name, role in named_columns(info, prepared.settings).items()
    }
    roles = {**dict.fromkeys(prepared.roles.sources + prepared.roles.related, "candidate"), **named}
    cuts = {a.column: a.cuts for target in prepared.roles.targets for a in target.attributes}
    return tuple(
        ColumnRecord(
            role=cast(Role, roles.get(c.name, "set aside")),
            reading=c,
            little_tested=little_tested.get(c.name),
            cuts=cuts.get(c.name, ()),
        )
        for c in info.all_columns
        if c.name not in prepared.roles.derived
    )


def findings(
    prepared: Prepared,
    judged: Sequence[Judged],
    shown_as: Mapping[Rule, Rule] | None = None,
    drawn: int = _MOST_DISTRIBUTIONS,
) -> Findings:
    """Judged rules as findings; the first ``drawn`` with the distributions of their columns."""
    survey, numbers = prepared.survey, {group: at for at, group in enumerate(prepared.roles.groups)}
    described, rare = [], rare_values(survey, [one.rule for one in judged], prepared.run)
    for at, one in enumerate(judged):
        group = numbers.get(one.rule.head)
        shown = distributions(survey, one.rule, group) if at < drawn and group is not None else ()
        held_out = one.held_out and HeldOut.model_validate(one.held_out, from_attributes=True)
        described.append(
            Finding.of(
                (shown_as or {}).get(one.rule, one.rule),
                one.counts,
                verdict=one.verdict,
                p_value=one.p_value,
                found_by=one.engines,
                held_out=held_out,
                sampling=one.sampling,
                no_better_than=tuple(map(survey.roles.sources_of, one.no_better_than)),
                people=survey.roles.people and least_people(one.counts.cells),
                rare_values=rare[at],
                distributions=shown,
            )
        )
    return Findings(described)


def groups(prepared: Prepared, misses: Sequence[Finding] = ()) -> tuple[GroupRecord, ...]:
    survey, settings = prepared.survey, prepared.settings
    sizes = sizes_of(prepared.dataset, prepared.roles, prepared.run)
    nearest, most = {miss.head: miss for miss in misses}, ceilings(survey, settings)
    testable = [
        prepared.criteria.can_judge(share, survey.testable(at, settings.alpha))
        for at, share in enumerate(survey.base_rates)
    ]
    return tuple(
        GroupRecord(
            protected=group.protected,
            group=group.label,
            rows=int(survey.totals[ROWS, at]),
            people=sizes[group][1],
            share=survey.base_rates[at],
            testable=testable[at],
            nearest_miss=nearest.get(group.parts),
            effective_rows=round(float(effective_rows(survey.totals)[at]), 1),
            ceilings=most[at] if testable[at] else {},
        )
        for at, group in enumerate(prepared.roles.groups)
    )


def left_out(prepared: Prepared) -> dict[str, Count]:
    survey = prepared.survey
    return {
        target.name: prepared.dataset.info.rows - int(survey.totals[ROWS, surveyed].sum())
        for target, surveyed in zip(prepared.roles.targets, survey.targets, strict=True)
    }


def search(prepared: Prepared, reach: Reach | None) -> Search:
    """``reach`` is None when every engine sampled."""
    space, settings, columns = prepared.survey.space, prepared.settings, len(prepared.roles.candidates)
    families = [family for family in space.families if family.complete]
    sampled = [family for family in space.families if reach and not family.complete]
    return Search(
        description=_space_in_words(prepared),
        rules=sum(
            family.size(length, rate)
            for family in families
            for length in family.lengths
            for rate in prepared.survey.base_rates
        ),
        column_sets=Reach(columns, settings.max_columns).column_sets,
        finished=reach.finished if reach else 0,
        finished_description=reach.in_words if reach and not reach.complete else None,
        value_sets=reach is not None and any(column.takes_sets for column in space.columns.values()),
        also_tried=tuple(kind for family in sampled for kind in family.in_words()),
        lists_better_rules=prepared.criteria.lists_better_rules,
        streamed=not prepared.dataset.parts.in_memory,
    )


def _space_in_words(prepared: Prepared) -> str:
    candidates = prepared.roles.candidates
    most = min(prepared.settings.max_columns, len(candidates))
    columns = counted(len(prepared.roles.sources), "column")
    if derived := prepared.roles.formulas:
        named = ", ".join(dict.fromkeys(formula.description for formula in derived))
        columns += f" and {len(derived):,} derived from them ({named})"
    kinds, alone, on_paths = [], [], []
    for family in (family for family in prepared.survey.space.families if family.complete):
        if family.on_paths:
            on_paths += family.in_words()
        elif family.beyond_candidates:
            alone += family.in_words()
        else:
            kinds += family.in_words()
    spaces = [f"rules on up to {most} of {columns}, using {series(kinds, 'or')}"] if candidates else []
    spaces += alone
    if linked := prepared.dataset.linked:
        spaces.append(
            f"rules of one condition along {counted(len(linked.paths), 'path')}: {'; or '.join(on_paths)}"
        )
    return "; and ".join(spaces)


def source(prepared: Prepared) -> Source:
    """A table that came from no one file is known by its cells, whatever their order."""
    whole = prepared.small.whole
    info = whole.info
    if info.sha256 is not None:
        return Source(name=info.name, sha256=info.sha256)
    names = sorted(column.name for column in info.columns if column.name not in prepared.small.roles.derived)
    parts = whole.parts.map(lambda table: table.select(names))
    total = (
        parts.reduce(lambda table: int(table.row_hashes().sum()), prepared.run, "Hashing the table") % 2**64
    )
    return Source(
        name=info.name if is_url(info.name) else None,
        sha256=hashlib.sha256(repr((names, info.rows, total)).encode()).hexdigest(),
    )


def same_rows(findings: Sequence[Finding], blocks: Parts[Block], run: Run) -> dict[Rule, Rule]:
    """For the rules of the leading findings, the first earlier one that fires on nearly the same rows."""
    fired = [finding.tp + finding.fp for finding in findings[:_MOST_COMPARED]]
    pairs = [
        (first, second)
        for first, second in combinations(range(len(fired)), 2)
        if min(fired[first], fired[second]) >= SAME_ROWS * max(fired[first], fired[second])
        and findings[first].head == findings[second].head
        and findings[first].confirmed == findings[second].confirmed
    ]
    if not pairs:
        return {}
    rules = {at: findings[at].rule for at in {at for pair in pairs for at in pair}}

    def both_and_either(block: Block) -> Array:
        bits = {
            at: np.packbits(rule.fires(block.table) & rule.head.known(block.table))
            for at, rule in rules.items()
        }
        sides = ((bits[first] & bits[second], bits[first] | bits[second]) for first, second in pairs)
        return np.array([[np.bitwise_count(rows).sum() for rows in side] for side in sides])

    leaders: dict[Rule, Rule] = {}
    overlaps = blocks.reduce(both_and_either, run, "Grouping findings")
    for (first, second), (both, either) in zip(pairs, overlaps, strict=True):
        if both >= SAME_ROWS * either and rules[first] not in leaders:
            leaders.setdefault(rules[second], rules[first])
    return leaders


def with_positions(findings: Findings, leaders: Mapping[Rule, Rule]) -> Findings:
    """For the record, which gives each leader by its place among the findings."""
    places = {finding.rule: at for at, finding in enumerate(findings)}
    return Findings(
        finding.model_copy(update={"same_rows_as": places[leaders[rule]]})
        if (rule := finding.rule) in leaders
        else finding
        for finding in findings
    )
