"""The findings as CSV, one row each."""

import csv
import io
import math

from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding
from auditor.report.escaping import plain

_COUNTS = ("tp", "fp", "fn", "tn")
_FIGURES = (*_COUNTS, "recall", "precision", "coverage", "base_rate", "gain", "lift", "p_value")
HEADER = (
    *("number", "protected", "group", "verdict", "rule", "columns", *_FIGURES),
    *("precision_low", "precision_high", "recall_low", "recall_high"),
    *(f"held_out_{name}" for name in _COUNTS),
    *("drives_outcome", "same_rows_as", "found_by", "sentence", "strength", "separation", "no_better_than"),
)


def to_csv(record: AuditRecord) -> str:
    text = io.StringIO()
    # Quoting all text keeps a semicolon in a value from starting a cell where that is the separator.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    text.write(",".join(HEADER) + "\n")
    writer.writerows(map(_inert, _row(n, finding)) for n, finding in enumerate(record.findings, 1))
    return text.getvalue()


def _row(number: int, finding: Finding) -> list[object]:
    return [
        number,
        finding.protected,
        finding.group,
        finding.verdict,
        str(finding.rule),
        "; ".join(finding.columns),
        *(getattr(finding, name) for name in _FIGURES),
        *finding.precision_interval,
        *finding.recall_interval,
        *(getattr(finding.held_out, name, None) for name in _COUNTS),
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
