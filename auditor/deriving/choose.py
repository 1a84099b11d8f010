"""The formulas that join the candidates."""

from collections.abc import Sequence

from auditor.language.formula import Formula
from auditor.language.formulas.dates import PARTS, DatePart
from auditor.runtime import Run
from auditor.table.dataset import Dataset
from auditor.table.table import ColumnInfo


def formulas_for(dataset: Dataset, columns: Sequence[ColumnInfo], run: Run) -> list[Formula]:
    """``columns`` are the user's own that no option names, be they candidates or set aside."""
    return [DatePart(column.name, part) for column in columns if column.kind == "date" for part in PARTS]
