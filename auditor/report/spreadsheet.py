"""The findings as CSV, one row each; and the outcomes, one row for each group."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence

from auditor.language.literal import as_text
from auditor.record.audit import AuditRecord
from auditor.record.finding import COUNTS, FIGURES, Finding
from auditor.record.masking import masked
from auditor.record.outcomes import Outcomes, Rate, Segment
from auditor.report.sections.outcomes import row_name
from auditor.wording import Bound, plain

HEADER = (
    *("number", "protected", "group", "verdict", "rule", "columns", *FIGURES),
    *("precision_low", "precision_high", "recall_low", "recall_high"),
    *(f"held_out_{name}" for name in COUNTS),
    *("drives_outcome", "same_rows_as", "found_by", "sentence", "strength", "separation", "no_better_than"),
)
_OUTCOMES = (
    *("rows", "without_outcome", "selected", "selection_rate", "impact_ratio", "below_four_fifths"),
    *("mean", "median", "mean_difference", "mean_ratio", "capped_difference", "p_value", "shortfall"),
    *("adjusted_ratio", "adjusted_difference", "adjusted_p_value", "behind", "reversed"),
    *("true_positive_rate", "false_positive_rate", "mean_error", "absolute_error"),
    *("estimated_by", "no_estimate"),
)
_NAMES = ("outcome", "favourable", "controls", "protected", "segment", "group", "reference")


def to_csv(record: AuditRecord) -> str:
    return _written(HEADER, (_row(number, finding) for number, finding in enumerate(record.findings, 1)))


def outcomes_to_csv(record: AuditRecord) -> str:
    """It is made to be passed on, so it is masked as the page is. Only figures that exist get a column."""
    rows = [row for outcomes in masked(record).outcomes for row in _outcome_rows(outcomes)]
    figures = (f"{name}{end}" for name in _OUTCOMES for end in ("", "_low", "_high"))
    header = [*_NAMES, *(name for name in figures if any(row.get(name) is not None for row in rows))]
    return _written(header, ([row.get(name) for name in header] for row in rows))


def _outcome_rows(outcomes: Outcomes) -> Iterator[dict[str, object]]:
    reference = None if outcomes.positive is None else outcomes.reference_name
    parts = [(None, reference, outcomes.listed)] + [
        (f"{outcomes.by} = {as_text(one.value)}", _reference(outcomes, one), one.groups)
        for one in outcomes.segments
    ]
    for segment, against, groups in parts:
        for group in groups:
            about = (outcomes.column, outcomes.positive, "; ".join(outcomes.controls), outcomes.protected)
            name = row_name(outcomes, group)
            row: dict[str, object] = dict(zip(_NAMES, (*about, segment, name, against), strict=True))
            for field in _OUTCOMES:
                row[field] = figure = getattr(group, field)
                if isinstance(figure, Rate) and isinstance(figure.value, Bound):
                    row[field] = format(figure.value, ".3f")
                elif isinstance(figure, Rate):
                    row[field], (row[f"{field}_low"], row[f"{field}_high"]) = figure.value, figure.interval
                elif isinstance(figure, Bound):
                    row[field] = format(figure)
            yield row


def _reference(outcomes: Outcomes, segment: Segment) -> str | None:
    return None if segment.reference is None else outcomes.name_of(segment.reference)


def _written(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    # Quoting all text keeps a semicolon in a value from starting a cell where that is the separator.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    text.write(",".join(header) + "\n")
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _row(number: int, finding: Finding) -> list[object]:
    return [
        number,
        finding.protected,
        finding.group,
        finding.verdict,
        str(finding.rule),
        "; ".join(finding.columns),
        *(getattr(finding, name) for name in FIGURES),
        *finding.precision_interval,
        *finding.recall_interval,
        *(getattr(finding.held_out, name, None) for name in COUNTS),
        "; ".join(effect.column for effect in finding.effects if effect.drives),
        None if finding.same_rows_as is None else finding.same_rows_as + 1,
        "; ".join(finding.found_by),
        finding.sentence,
        # Spreadsheets have no infinite number; pandas and R read this word as one.
        "Infinity" if math.isinf(finding.strength) else finding.strength,
        finding.separation,
        "; ".join(" with ".join(columns) for columns in finding.no_better_than),
    ]


def _inert(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(cell, str):
        return cell
    text = plain(cell)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
