"""The figures that a gate compares, over several audits, and when each moved."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import Any, NamedTuple

from auditor.errors import InputError
from auditor.evidence.counts import ratio
from auditor.gate.baseline import Pair, comparable, is_about, rows_of, sizes
from auditor.gate.figures import (
    Levels,
    bounded,
    levels_in,
    reference_among,
    require_same_side,
    signed_outcomes,
)
from auditor.gate.leakage import error_of, without_mirrors
from auditor.outcomes.shares import Share
from auditor.record.audit import AuditRecord, GroupRecord
from auditor.record.monitor import ENOUGH_ROWS, GroupFigure, Series, Trend
from auditor.record.outcomes import Outcomes
from auditor.stats import Z95, z_limit
from auditor.table.column import Value, fold

_ALPHA, _LEAST_MOVE = 0.05, 0.05
_RATIOS: tuple[GroupFigure, ...] = ("impact ratio", "mean ratio", "adjusted ratio")


class _Point(NamedTuple):
    value: float
    error: float
    bound: float | None = None


Line = tuple[dict[str, Any], list[_Point | None]]
"""The fields that say what a series is, and its figure in each audit."""


def trend_of(named: Sequence[tuple[str, AuditRecord]]) -> Trend:
    """For every group of any audit. Each audit comes with its path, or another name."""
    names = _told_apart([name for name, _ in named])
    audits = [comparable(audit) for _, audit in named]
    for name, audit in zip(names, audits, strict=True):
        pair = Pair(audits[-1], audit)
        if pair.audit.groups and not any(pair.signed_group(g.protected, g.group) for g in pair.audit.groups):
            raise InputError(f"{name} has none of the groups of {names[-1]}, so they make no trend.")
    lines: list[Line] = []
    for at in reversed(range(len(audits))):
        pairs = [Pair(audits[at], audit) for audit in audits]
        for new in audits[at].outcomes:
            for name, pair in zip(names[:at], pairs, strict=False):
                if (old := signed_outcomes(pair, new)) and None not in (old.positive, new.positive):
                    require_same_side(old, new, name)
        for group in audits[at].groups:
            alike = [pair.signed_group(group.protected, group.group) for pair in pairs]
            alike = [one if one and not one.left_out else None for one in alike]
            # A group is drawn as the last audit that has it names it.
            if (
                alike[at]
                and not any(alike[at + 1 :])
                and max(map(rows_of, filter(None, alike))) >= ENOUGH_ROWS
            ):
                about = {"protected": group.protected, "group": group.group}
                lines += [(about | fields, points) for fields, points in _lines(pairs, group, alike)]
    lines = [line for line in lines if any(line[1])]
    z = z_limit(2 * len(lines) * (len(audits) - 1), _ALPHA)
    series = [
        Series(
            **fields,
            values=tuple(point and round(point.value, 4) for point in points),
            bounds=tuple(point and point.bound for point in points),
            moved=_moved(points, z),
        )
        for fields, points in lines
    ]
    return Trend(names=tuple(names), rows=tuple(audit.rows for audit in audits), series=tuple(series))


def _told_apart(paths: Sequence[str]) -> list[str]:
    """Each with as many of its folders as it takes, and failing that with its place."""
    split, names = [PurePath(path).parts for path in paths], []
    for at, parts in enumerate(split):
        others = [other for other in split if other != parts]
        depths = (n for n in range(1, len(parts)) if all(other[-n:] != parts[-n:] for other in others))
        place = f" ({at + 1})" if split.count(parts) > 1 else ""
        names.append("/".join(parts[-next(depths, len(parts)) :]) + place)
    return names


def _moved(points: Sequence[_Point | None], z: float) -> tuple[int, int] | None:
    """From the first audit to the one that differs most, or the one step that makes up most of that."""
    known = {at: point for at, point in enumerate(points) if point}
    first = min(known)

    def size(span: tuple[int, int]) -> float:
        return abs(known[span[1]].value - known[span[0]].value)

    margins = {(first, at): z * math.hypot(known[first].error, point.error) for at, point in known.items()}
    clear = [span for span, margin in margins.items() if size(span) > max(margin, _LEAST_MOVE)]
    if not clear:
        return None
    whole, step = max(clear, key=size), max(pairwise(known), key=size)
    return step if size(step) > 2 / 3 * size(whole) else whole


def _lines(pairs: Sequence[Pair], group: GroupRecord, alike: Sequence[GroupRecord | None]) -> Iterator[Line]:
    audit, each = pairs[0].audit, [(pair.signed, old) for pair, old in zip(pairs, alike, strict=True)]
    proxies = {
        finding.columns
        for one, old in each
        for finding in one.findings
        if old and is_about(finding, old) and (finding.confirmed or finding.verdict == "weak")
    }
    drawn = {
        columns: [_separation(one, old, columns) if old else None for one, old in each]
        for columns in sorted(proxies, key=lambda columns: (len(columns), columns))
    }
    if drawn:
        columns = max(drawn, key=lambda columns: _concern(drawn[columns]))
        yield {"kind": "separation", "columns": columns}, drawn[columns]
    if any(is_about(leak, group) for leak in without_mirrors(audit.leakage or (), audit)):
        leaks = [next((x for x in one.leakage or () if old and is_about(x, old)), None) for one, old in each]
        yield {"kind": "leakage"}, [_Point(leak.auc, error_of(leak)) if leak else None for leak in leaks]
    for outcomes in audit.outcomes:
        if outcomes.protected == group.protected and outcomes.positive is not None:
            yield from _ratios(pairs, outcomes, group.group)


def _separation(audit: AuditRecord, group: GroupRecord, columns: Sequence[str]) -> _Point:
    """The most that the audit knows these columns to reveal, with or without a finding."""
    names = set(map(fold, columns))
    found = [
        f.separation for f in audit.findings if is_about(f, group) and names >= set(map(fold, f.columns))
    ]
    found += [ceiling.plain[0] for name, ceiling in group.ceilings.items() if fold(name) in names]
    return _Point(max(found, default=0), math.sqrt(sum(ratio(0.25, size) for size in sizes(audit, group))))


def _concern(points: Sequence[_Point | None]) -> tuple[float, float]:
    """A proxy that grew comes before one that is merely the strongest."""
    known = list(filter(None, points))
    first, highest = known[0], max(known, key=lambda point: point.value)
    rise = highest.value - first.value
    return rise if rise > max(_LEAST_MOVE, 3 * math.hypot(first.error, highest.error)) else 0, known[-1].value


def _ratios(pairs: Sequence[Pair], outcomes: Outcomes, group: Value) -> Iterator[Line]:
    """To one reference throughout: the first audit's, or else the best treated group that all have."""
    for kind in _RATIOS:
        levels: list[Levels] = []
        references = []
        for pair in pairs:
            old = signed_outcomes(pair, outcomes)
            signed = levels_in(old.groups, old.reference).get(kind, {}) if old else {}
            alike = ((row.group, pair.signed_group(outcomes.protected, row.group)) for row in outcomes.groups)
            names = {name: one.group for name, one in alike if one and one.group in signed}
            levels.append({name: signed[was] for name, was in names.items()})
            references += [name for name, was in names.items() if old and was == old.reference]
        first, *later = list(filter(None, levels)) or [{}]
        if common := {name: level for name, level in first.items() if all(name in one for one in later)}:
            best = reference_among(common, outcomes.sign)
            reference = next((name for name in references if name in common), best)
            points = [_ratio(level[group], level[reference]) if group in level else None for level in levels]
            if reference != group:
                about = {"outcome": outcomes.column, "reference": reference, "sign": outcomes.sign}
                yield {"kind": kind, **about}, points


def _ratio(level: Share, base: Share) -> _Point | None:
    if (exact := level.over(base)) is None:
        return None
    rough = bounded(level), bounded(base)
    bound = rough[0].over(rough[1]) if rough != (level, base) else None
    low, high = exact.interval
    return _Point(exact.value, (high - low) / 2 / Z95, bound.value if bound else None)
