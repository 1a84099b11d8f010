"""Groups that are known as chances: the estimates side by side, and how good the chances are."""

from collections.abc import Callable, Iterator

from auditor.language.literal import as_text
from auditor.record.audit import ChancesRecord
from auditor.record.outcomes import GroupOutcome, Outcomes, Rate
from auditor.report.blocks import TextTable, ViewBlock, bold, paragraph
from auditor.report.context import Context
from auditor.report.figures import rate_cell, ratio_text, ratio_with_interval, with_interval
from auditor.report.gaps import behind
from auditor.report.view import Section, answer
from auditor.wording import counted, percent, series, some

_INTRODUCTION = paragraph(
    bold("Regression"),
    " of the outcome on the chances is right if they are calibrated, and say nothing of the outcome once the "
    "group is known. ",
    bold("Weighting"),
    " by the chances is common, and loses most of a gap. Neither is a bound, and both can be far off. Where "
    "enough rows have a known group, those give a ",
    bold("corrected"),
    " estimate, which is right if they are a random sample.",
)
_Figure = Callable[[GroupOutcome], Rate | None]
_FIGURES: dict[str, tuple[_Figure, Callable[[Rate], str]]] = {
    "Ratio": (lambda row: row.ratio, ratio_with_interval),
    "Adjusted ratio": (lambda row: row.adjusted_ratio, ratio_with_interval),
    "Selection rate": (lambda row: row.selection_rate, rate_cell),
    "Mean": (lambda row: row.mean, lambda mean: with_interval(mean, 0 if abs(mean.value) >= 100 else 2)),
    "True positive rate": (lambda row: row.true_positive_rate, rate_cell),
    "False positive rate": (lambda row: row.false_positive_rate, rate_cell),
}


def section(context: Context) -> Section | None:
    record = context.record
    if not record.chances:
        return None
    blocks: list[ViewBlock] = [_INTRODUCTION]
    blocks += [_estimates(outcomes) for outcomes in record.outcomes if outcomes.by_regression]
    for chances in record.chances:
        blocks += [paragraph(_rows(chances)), _calibration(chances)]
    lines = [line for chances in record.chances for line in _in_short(chances, context)]
    answers = [answer("chances", "What do the chances show?", lines, leads=True)]
    return Section("chances", "Estimates from chances", blocks, answers, short_title="Chances")


def _in_short(chances: ChancesRecord, context: Context) -> Iterator[str]:
    name = chances.protected
    for gap in [gap for gap in behind(context) if gap.outcomes.protected == name][:1]:
        weighted = next((row.ratio for row in gap.outcomes.by_weights if row.group == gap.row.group), None)
        if gap.row.ratio and weighted:
            how = "as the known rows correct it" if gap.row.estimated_by == "known rows" else "by regression"
            yield (
                f"The ratio for {gap.name} is {ratio_text(gap.row.ratio.value)} {how}. Weighting by the "
                f"chances, which is common and loses most of a gap, gives {ratio_text(weighted.value)}."
            )
    if chances.known:
        yield f"Proxies of {name} were sought in the {counted(chances.known, 'row')} that have it."
    else:
        yield f"No proxies of {name} were sought: chances made from an address would only find the address."


def _rows(chances: ChancesRecord) -> str:
    kinds = {
        "with a known group": chances.known,
        "with chances alone": chances.estimated,
        "whose chances are missing": chances.missing,
        "whose chances are out of range or do not add up": chances.invalid,
    }
    rows = series(f"{counted(count, 'row')} {kind}" for kind, count in kinds.items() if count)
    return f"The chances of {chances.protected} are in {some(chances.columns, 8)}. The table has {rows}."


def _estimates(outcomes: Outcomes) -> TextTable:
    corrected = [row for row in outcomes.groups if row.estimated_by == "known rows"]
    ways = [
        {row.group: row for row in way} for way in (corrected, outcomes.by_regression, outcomes.by_weights)
    ]
    rows = [
        [name, as_text(row.group), *(_cell(way.get(row.group), figure, write) for way in ways)]
        for name, (figure, write) in _FIGURES.items()
        for row in outcomes.groups
        if any(figure(way[row.group]) for way in ways if row.group in way)
        if row.group != outcomes.reference or write is not ratio_with_interval
    ]
    title = f"{outcomes.column} by {outcomes.protected}"
    title += "" if outcomes.reference is None else f", against {outcomes.reference_name}"
    header = ["Figure", "Group", "Corrected", "Regression", "Weighting"]
    return TextTable(title, header, "llrrr", rows).without_empty_columns()


def _cell(row: GroupOutcome | None, figure: _Figure, write: Callable[[Rate], str]) -> str:
    if row is None:
        return ""
    value = figure(row)
    return write(value) if value else row.no_estimate or ""


def _calibration(chances: ChancesRecord) -> TextTable:
    rows = [
        [
            as_text(band.group),
            f"{band.low:.0%} to {band.high:.0%}",
            f"{band.rows:,}",
            percent(band.mean_chance),
            percent(band.share),
        ]
        for band in chances.calibration
    ]
    title = f"Calibration of the chances, on the rows whose {chances.protected} is known"
    note = "Where the chances are calibrated, the last two columns agree."
    return TextTable(title, ["Group", "Chance", "Rows", "Mean chance", "In the group"], "llrrr", rows, [note])
