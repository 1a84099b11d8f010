"""Figures by group, then and now: rates, means, errors, calibration and what is missing, by one test."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.evidence.counts import ratio
from auditor.gate.baseline import Pair, rows_of, size_of
from auditor.gate.margins import could_miss, result_of
from auditor.language.literal import as_text
from auditor.outcomes.direction import plainly
from auditor.outcomes.references import best_treated
from auditor.outcomes.shares import Share
from auditor.record.audit import AuditRecord
from auditor.record.monitor import CAPPED, GAPS, LEADING, Comparison, GroupFigure
from auditor.record.outcomes import NOT_RECORDED, Calibration, Figure, GroupOutcome, Outcomes, Rate
from auditor.stats import Z95, z_limit
from auditor.table.column import Value
from auditor.table.table import RARE

_OF_THE_TOLERANCE_FOR_ALL_ROWS = 0.2
"""A small share of the table can be a large one of a small group."""


@dataclass(frozen=True)
class Average(Share):
    """A mean, or a figure known without error, where a share could stand."""

    error: float = 0

    @classmethod
    def of(cls, figure: Figure | None, row: GroupOutcome) -> "Average | None":
        return cls(figure.value, row.effective_rows or row.rows, figure.error) if figure else None

    @property
    def spread(self) -> float:
        return self.error and self.error * math.sqrt(self.size)

    def interval(self, z: float = Z95) -> tuple[float, float]:
        from scipy.special import stdtrit

        half = self.error and self.error * float(stdtrit(max(1, self.size - 1), NormalDist().cdf(z)))
        return self.value - half, self.value + half

    def over(self, reference: Share, z: float = Z95) -> Rate | None:
        if reference.value <= 0:
            return None
        value = self.value / reference.value
        half = math.hypot(self.above(z), value * reference.above(z)) / reference.value
        return Rate(value=value, interval=(value - half, value + half))


_ZERO, _ONE = Average(0, math.inf), Average(1, math.inf)
Levels = dict[Value, Share]


@dataclass(frozen=True)
class _Test:
    """A group's level over, or less, that of a base. Each is a pair: when signed, and now."""

    kind: GroupFigure
    about: Mapping[str, Any]
    """The fields of its comparison that say what it is about."""
    tolerance: float
    levels: tuple[Share, Share]
    bases: tuple[Share, Share] = (_ZERO, _ZERO)
    rivals: int = 1
    """The tests among which its figure's part of alpha is divided."""
    only_if: "_Test | None" = None
    """It counts as worse only if that is worse too."""

    def _figure(self, level: Share, base: Share, z: float) -> Rate | None:
        return level.over(base, z) if self.kind.endswith("ratio") else level.minus(base, z)

    def _measured(self, z: float) -> tuple[float, float, float] | None:
        """Before, after, and the move that sampling explains."""
        # A ratio is the same in any unit, and the two tables may differ in theirs.
        units = [base.value if self.kind.endswith("ratio") else 1 for base in self.bases]
        sides = zip(_alike(self.levels, units), _alike(self.bases, units), strict=True)
        before, after = (self._figure(level, base, z) for level, base in sides)
        if before is None or after is None:
            return None
        higher, lower = (before, after) if before.value >= after.value else (after, before)
        margin = math.hypot(higher.value - higher.interval[0], lower.interval[1] - lower.value)
        return before.value, after.value, margin

    def compared(self, z: float) -> Comparison | None:
        if (measured := self._measured(z)) is None:
            return None
        before, after, margin = measured
        bounds = {}
        for name, level, base in zip(("before", "after"), self.levels, self.bases, strict=True):
            rough = bounded(level), bounded(base)
            if rough != (level, base) and (figure := self._figure(*rough, z)):
                bounds[name] = figure.value
        figures: dict[str, Any] = {"before": before, "after": after, "margin": margin, **self.about}
        one = Comparison(kind=self.kind, result="same", tolerance=self.tolerance, bounds=bounds, **figures)
        is_clear = abs(after - before) > margin and self._is_exactly_clear(one, z)
        result = result_of(one.harm, is_clear, self.tolerance)
        also = self.only_if.compared(z) if self.only_if and result == "worse" else None
        if also and also.result != result:
            return None
        return one.model_copy(update={"result": result, "could_miss": self._could_miss(one, z)})

    def _is_exactly_clear(self, one: Comparison, z: float) -> bool:
        """Wilson's limits flatter a few rare events. Between two shares, Fisher's test must agree."""
        first, second = (self.levels[1], self.bases[1]) if one.is_new else self.levels
        are_two = one.is_new or self.bases == (_ZERO, _ZERO)
        return not are_two or isinstance(first, Average) or first.p_value(second) / 2 < NormalDist().cdf(-z)

    def _could_miss(self, one: Comparison, z: float) -> float | None:
        """A share's margin depends on where it falls to, so the move and its margin are found in turns."""
        if self.kind not in LEADING:
            return None
        move, level, base = 0.0, self.levels[1], self.bases[1]
        for _ in range(4):
            figure = one.before - one.sign * move
            value = figure * base.value if self.kind.endswith("ratio") else figure + base.value
            value = value if isinstance(level, Average) else min(1, max(0, value))
            harmed = replace(self, levels=(self.levels[0], replace(level, value=value)))._measured(z)
            move = could_miss(harmed[2] if harmed else one.margin, self.tolerance)
        is_fall = self.kind.endswith("ratio") and one.sign > 0
        return float(f"{min(move, one.before) if is_fall else move:.2g}")


def _alike(levels: tuple[Share, Share], units: Sequence[float]) -> tuple[Share, Share]:
    """Amounts are skewed, and a few rows without a large one seem to vary little. The wider spread counts."""
    first, second = levels
    if not (isinstance(first, Average) and isinstance(second, Average)):
        return levels
    if min(first.error, second.error, *units) <= 0:
        return levels
    spread = max(first.spread / units[0], second.spread / units[1])
    first = replace(first, error=spread * units[0] / math.sqrt(first.size))
    second = replace(second, error=spread * units[1] / math.sqrt(second.size))
    return first, second


def bounded(share: Share) -> Share:
    """As a page may show it: with a count from 1 to 9 on either side raised to 10."""
    if isinstance(share, Average):
        return share
    if 0 < round(share.value * share.size) < RARE:
        return Share(min(1, RARE / share.size), share.size)
    if 0 < round((1 - share.value) * share.size) < RARE:
        return Share(max(0, 1 - RARE / share.size), share.size)
    return share


def compare_figures(pair: Pair, held: Sequence[Outcomes], alpha: float, tolerance: float) -> list[Comparison]:
    """``held`` has a score's outcomes once more: at the signed share, if the audit has the signed cutoff.

    The gaps in outcomes get ``alpha`` to themselves, lest the many lesser figures blunt their tests.
    """
    tests = list(_missing(pair, tolerance))
    for new in pair.audit.outcomes:
        old = signed_outcomes(pair, new)
        if old and new.positive is not None:
            require_same_side(old, new, "The baseline")
            tests += _of_outcomes(pair, old, new, tolerance)
    for new in held:
        if old := signed_outcomes(pair, new):
            again = _of_outcomes(pair, old, new, tolerance)
            basis = "cutoff" if old.score and new.score and old.score.cutoff == new.score.cutoff else "share"
            tests += [replace(t, about={**t.about, "held": basis}) for t in again if t.kind == "impact ratio"]
    leading = [test for test in tests if test.kind in LEADING and "segment" not in test.about]
    lesser = [test for test in tests if test.kind not in LEADING or "segment" in test.about]
    # What could have been missed is said of the decisions, and not of the label that they predict.
    deciding = tuple(outcomes.column for outcomes in pair.audit.outcomes[:1])
    return [
        one if one.columns == deciding else one.model_copy(update={"could_miss": None})
        for one in (*_run(leading, alpha), *_run(lesser, alpha))
    ]


def compare_missing(pair: Pair, alpha: float, tolerance: float) -> list[Comparison]:
    return _run(list(_missing(pair, tolerance)), alpha)


def _run(tests: Sequence[_Test], alpha: float) -> list[Comparison]:
    """Of a figure's tests against several references, the one that is worst; else the first."""
    figures: dict[object, list[_Test]] = {}
    for test in tests:
        about = (value for name, value in test.about.items() if name != "reference")
        figures.setdefault((test.kind, *about), []).append(test)
    compared = []
    for alike in figures.values():
        results = [
            one for test in alike if (one := test.compared(z_limit(len(figures) * test.rivals, alpha)))
        ]
        worse = sorted((one for one in results if one.result == "worse"), key=lambda one: -one.harm)
        compared += (worse or results)[:1]
    # A segment's figure that did not move is left out, since a page may have to withhold its rows.
    return [one for one in compared if one.segment is None or one.result != "same"]


def signed_outcomes(pair: Pair, new: Outcomes) -> Outcomes | None:
    wanted = (pair.signed_name(new.column), new.protected.casefold())
    return next(
        (old for old in pair.signed.outcomes if (old.column, old.protected.casefold()) == wanted), None
    )


def require_same_side(old: Outcomes, new: Outcomes, name: str) -> None:
    if old.score and new.score:
        is_same = old.score.higher_is_favourable == new.score.higher_is_favourable
    else:
        # A favourable value may be absent now, and a model that comes to decide for itself has no cutoff.
        sides = [{plainly(as_text(value)) for value in one.counted} for one in (old, new)]
        is_same = old.is_amount == new.is_amount and (sides[0] >= sides[1] or bool(old.score or new.score))
    if not is_same:
        raise InputError(
            f"{name} counted {old.column} of {old.selected}, and the later audit counts {new.selected}, so "
            "their figures would not compare. Sign a new audit with the right --positive."
        )


def levels_in(rows: Sequence[GroupOutcome], reference: Value | None) -> dict[GroupFigure, Levels]:
    """For each kind of figure, the level of each group that has one on at least 10 rows."""
    levels: dict[GroupFigure, Levels] = {}
    is_adjusted = any(row.adjusted_difference for row in rows)
    for row in rows:
        is_base, rate = is_adjusted and row.group == reference, row.selection_rate
        of_row: dict[GroupFigure, Share | None] = {
            "impact ratio": Share(rate.value, row.effective_rows or row.rows) if rate else None,
            "mean ratio": Average.of(row.mean, row),
            "mean difference": Average.of(row.mean, row),
            **dict.fromkeys(CAPPED, Average.of(row.capped_mean, row)),
            "adjusted ratio": _ONE if is_base else Average.of(row.adjusted_ratio, row),
            "adjusted difference": _ZERO if is_base else Average.of(row.adjusted_difference, row),
            "true positive rate": _share(row.true_positive_rate),
            "true positive ratio": _share(row.true_positive_rate),
            "false positive rate": _share(row.false_positive_rate),
            "error ratio": Average.of(row.absolute_error, row),
        }
        for kind, level in of_row.items():
            if level and level.size > RARE - 0.5:
                levels.setdefault(kind, {})[row.group] = level
    return levels


def _share(rate: Rate | None) -> Share | None:
    """Wilson's interval gives back the effective rows behind it, whichever format saved it."""
    if rate is None:
        return None
    end = rate.interval[rate.value < 0.5]
    return Share(rate.value, ratio(Z95**2 * end * (1 - end), (end - rate.value) ** 2))


def reference_among(levels: Levels, sign: int) -> Value:
    return list(levels)[best_treated([Share(sign * level.value, level.size) for level in levels.values()])]


def _of_outcomes(pair: Pair, old: Outcomes, new: Outcomes, tolerance: float) -> Iterator[_Test]:
    names: dict[Value | None, Value] = {NOT_RECORDED: NOT_RECORDED}
    for row in new.groups:
        group = pair.signed_group(new.protected, row.group)
        if group and size_of(group) >= RARE:
            names[group.group] = row.group

    def as_named_now(rows: Iterable[GroupOutcome | None]) -> list[GroupOutcome]:
        kept = (row for row in rows if row and row.group in names)
        return [row.model_copy(update={"group": names[row.group]}) for row in kept]

    about = {"protected": new.protected, "columns": (new.column,)}
    then, now = as_named_now([*old.groups, old.without_group]), list(new.groups)
    if new.without_group and not lacks_the_ungrouped(pair, old):
        now.append(new.without_group)
    yield from _by_group((then, now), (names.get(old.reference), new.reference), new.sign, about, tolerance)
    yield from _calibration(then, now, about, tolerance)
    segments = {segment.value: segment for segment in old.segments}
    by = pair.signed_columns.get(old.by or "")
    if by and by.reading.kind != "text" and len(old.segments) == len(new.segments):
        # Each table's numbers are cut at its own quartiles.
        segments = dict(zip((one.value for one in new.segments), old.segments, strict=True)) | segments
    if not old.by:
        return
    for segment in new.segments:
        signed = segments.get(segment.value)
        rows = as_named_now(signed.groups if signed else ()), segment.groups
        references = names.get(signed.reference) if signed else None, segment.reference
        inside = {**about, "by": new.by, "segment": segment.value}
        yield from _by_group(rows, references, new.sign, inside, tolerance)


def lacks_the_ungrouped(pair: Pair, old: Outcomes) -> bool:
    """Format 2 did not save the outcomes of the rows without a group."""
    return old.without_group is None and pair.signed.left_out.get(old.protected, 0) >= RARE


def _by_group(
    rows: tuple[Sequence[GroupOutcome], Sequence[GroupOutcome]],
    references: tuple[Value | None, Value | None],
    sign: int,
    about: Mapping[str, Any],
    tolerance: float,
) -> Iterator[_Test]:
    """Gaps are to the largest group, the signed reference and this table's.

    The signed one may be too small to tell by, or the group that lost. A group that nobody signed for is held
    to parity.
    """
    signed, present = map(levels_in, rows, references)
    known = signed.get("impact ratio") or signed.get("mean ratio") or {}
    unused = _unused(signed, present)
    if not any(row.is_blurred for table in rows for row in table):
        unused.update(CAPPED)
    sizes = {row.group: row.rows for row in rows[0] if row.group != NOT_RECORDED}
    fixed = dict.fromkeys([max(sizes, key=sizes.__getitem__, default=None), references[0]])
    for kind, levels in present.items():
        if kind in unused:
            continue
        before = signed.get(kind, {})
        least = tolerance * (_spread(present, kind) if kind.endswith("difference") else 1)
        for group, level in levels.items():
            fields = {**about, "group": group, "sign": -1 if kind == "error ratio" else sign}
            if kind not in GAPS:
                if group in before:
                    yield _Test(kind, fields, least, (before[group], level))
                continue
            for reference in dict.fromkeys([*fixed, references[1]]):
                if reference is None or reference == group or reference not in levels:
                    continue
                # Each gets as much of a figure's alpha, and this table's might have been any group.
                rivals = (len(fixed) + 1) * (1 if reference in fixed else len(levels))
                fields = {**fields, "reference": reference}
                if group in before and reference in before:
                    bases = before[reference], levels[reference]
                    yield _Test(kind, fields, least, (before[group], level), bases, rivals)
                elif group not in known and kind in LEADING:
                    new = {**fields, "is_new": True}
                    own, base = _alike((level, levels[reference]), (1, 1))
                    yield _Test(kind, new, least, (_ONE, own), (_ONE, base), rivals)


def _spread(levels: Mapping[GroupFigure, Levels], kind: GroupFigure) -> float:
    """The standard deviation of the largest group's amounts."""
    means = levels.get(kind if kind in CAPPED else "mean ratio", {}).values()
    largest = max(means, key=lambda level: level.size, default=None)
    return largest.spread if isinstance(largest, Average) else 1


def _unused(*tables: Mapping[GroupFigure, Levels]) -> set[GroupFigure]:
    """Differences, where every group of both tables has a ratio; and otherwise the ratios."""
    if any(level.value <= 0 for table in tables for level in table.get("mean ratio", {}).values()):
        return {"mean ratio", "capped mean ratio", "adjusted ratio"}
    if any(
        len(table.get("adjusted ratio", ())) < len(table.get("adjusted difference", ())) for table in tables
    ):
        return {"mean difference", "capped mean difference", "adjusted ratio"}
    return {"mean difference", "capped mean difference", "adjusted difference"}


def _calibration(
    then: Sequence[GroupOutcome], now: Sequence[GroupOutcome], about: Mapping[str, Any], tolerance: float
) -> Iterator[_Test]:
    """A band's favourable share, less what its mean score stood for among everyone when it was signed."""
    bands: dict[int, list[Calibration]] = {}
    for band in (band for row in then for band in row.calibration):
        bands.setdefault(band.band, []).append(band)
    if len(bands) < 2:
        return
    points = [
        np.average(
            [(band.mean_score, band.favourable.value) for band in bands[at]],
            axis=0,
            weights=[band.effective_rows or 1 for band in bands[at]],
        )
        for at in sorted(bands)
    ]

    def expected(band: Calibration) -> Average:
        """On the line between the two nearest bands, which runs on beyond the outer ones."""
        at = min(max(1, sum(score < band.mean_score for score, _ in points)), len(points) - 1)
        (low, at_low), (high, at_high) = points[at - 1 : at + 1]
        share = at_low + (at_high - at_low) * (band.mean_score - low) / (high - low)
        return Average(float(np.clip(share, 0, 1)), math.inf)

    signed = {row.group: row.calibration for row in then}
    for row in now:
        if not signed.get(row.group):
            continue
        for new in row.calibration:
            old = min(signed[row.group], key=lambda band: abs(band.mean_score - new.mean_score))
            before, after = (Share(band.favourable.value, band.effective_rows) for band in (old, new))
            if min(before.size, after.size) >= RARE:
                fields = {**about, "group": row.group, "band": new.band}
                bases = expected(old), expected(new)
                # It may err to either side.
                yield _Test("calibration", fields, tolerance, (before, after), bases, rivals=2)


def _missing(pair: Pair, tolerance: float) -> Iterator[_Test]:
    """The share of rows without a group, and each group's without an outcome or an adjusted one."""
    names = [column.reading.name for column in pair.audit.columns if column.role == "protected"]
    for name in dict.fromkeys([*names, *(one.protected for one in pair.audit.chances)]):
        shares = _ungrouped(pair.signed, pair.signed_name(name)), _ungrouped(pair.audit, name)
        if all(shares) and any(share.value for share in shares):
            about: dict[str, Any] = {"protected": name, "group": NOT_RECORDED, "columns": (name,)}
            yield _Test("missing", about, tolerance * _OF_THE_TOLERANCE_FOR_ALL_ROWS, shares)
    for new in pair.audit.outcomes:
        if (old := signed_outcomes(pair, new)) is None:
            continue
        decides = new.column == pair.audit.outcomes[0].column
        kinds: dict[GroupFigure, tuple[str, ...]] = {"missing": (new.column,)}
        if decides and old.controls and old.reference == new.reference:
            kinds["unadjusted"] = new.controls
        for kind, columns in kinds.items():
            then, now = _lacking(pair.signed, old, kind), _lacking(pair.audit, new, kind)
            for group, share in now.items():
                signed = pair.signed_group(new.protected, group)
                was = signed.group if signed else NOT_RECORDED
                shares = then.get(was, _others(then, was)), share
                if min(one.size for one in shares) < RARE or not any(one.value for one in shares):
                    continue
                about = {"protected": new.protected, "group": group, "columns": columns}
                test = _Test(kind, about, tolerance, shares)
                # A prediction's labels arrive late. That does no harm while they are as late for everyone.
                beside_others = replace(test, bases=(_others(then, was), _others(now, group)))
                yield test if decides else replace(test, only_if=beside_others)


def _ungrouped(audit: AuditRecord, name: str) -> Share:
    groups = [group for group in audit.groups if group.protected == name and not group.left_out]
    rows, lacking = sum(group.rows for group in groups), audit.left_out.get(name, 0)
    whole = (
        next((one.known + one.estimated for one in audit.chances if one.protected == name), rows) + lacking
    )
    return Share(ratio(lacking, whole), whole * ratio(sum(map(rows_of, groups)), rows))


def _lacking(audit: AuditRecord, outcomes: Outcomes, kind: GroupFigure) -> Levels:
    groups = {group.group: group for group in audit.groups if group.protected == outcomes.protected}
    shares = {}
    for row in outcomes.groups:
        group, rows = groups[row.group], sum(row.unweighted or [row.rows])
        part: float = row.without_outcome
        whole = part + rows
        if kind == "unadjusted":
            is_adjusted = row.adjusted_difference or row.group == outcomes.reference
            part, whole = min(rows, row.without_controls + row.incomparable) if is_adjusted else rows, rows
        shares[row.group] = Share(ratio(part, whole), whole * ratio(rows_of(group), group.rows))
    return shares


def _others(shares: Levels, group: Value) -> Share:
    rest = [share for name, share in shares.items() if name != group]
    size = sum(share.size for share in rest)
    return Share(min(1, ratio(sum(share.value * share.size for share in rest), size)), size)
