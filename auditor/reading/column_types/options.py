"""What the user and the file's format said of single columns, under the table's own names for them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from auditor.errors import InputError
from auditor.reading.cells import ALWAYS_MISSING
from auditor.reading.raw import Declared, RawTable
from auditor.settings import ReadSettings
from auditor.table.column import fold
from auditor.table.table import find, resolve

Role = Literal["protected", "outcome", "weight", "id"]


@dataclass(frozen=True)
class ColumnOptions:
    """``ignored`` columns raise no questions."""

    settings: ReadSettings
    categorical: frozenset[str]
    numeric: frozenset[str]
    ignored: frozenset[str]
    roles: Mapping[str, Role]
    missing: Mapping[str, frozenset[str]]
    declared: Mapping[str, Declared]

    @classmethod
    def of(cls, raw: RawTable, settings: ReadSettings) -> "ColumnOptions":
        names, declared = raw.names, dict(zip(raw.names, raw.declared, strict=True))
        settings = settings.for_columns(lambda name: bool(find(name, names)))
        categorical = frozenset(resolve(name, names) for name in settings.categorical)
        numeric = frozenset(resolve(name, names) for name in settings.numeric)
        if both := categorical & numeric:
            raise InputError(f"{min(both)!r} is both --categorical and --numeric. Choose one.")

        def present(*given: str | None) -> frozenset[str]:
            return frozenset(filter(None, (find(name, names) for name in given if name)))

        roles: dict[str, Role] = dict.fromkeys(present(settings.id), "id")
        roles |= dict.fromkeys(present(settings.weight), "weight")
        roles |= dict.fromkeys(present(settings.label, settings.prediction), "outcome")
        roles |= dict.fromkeys(present(*settings.protected), "protected")
        ignored = present(*settings.ignore)
        if settings.feature:
            ignored |= set(names) - set(roles) - present(*settings.feature)
        categorical |= {name for name in names if declared[name].categories} - numeric
        missing = missing_words(names, settings.missing)
        return cls(settings, categorical, numeric, ignored, roles, missing, declared)


def missing_words(names: list[str], entries: Iterable[str]) -> dict[str, frozenset[str]]:
    """The folded words that mean a missing cell in each column, given the entries of --missing."""
    missing = dict.fromkeys(names, ALWAYS_MISSING)
    for entry in entries:
        prefix, _, values = entry.partition("=")
        # <=50K is a value, but a word before the sign is meant as a column.
        if values and (prefix[-1:].isalnum() or find(prefix, names)):
            missing[resolve(prefix, names)] |= {fold(value) for value in (values, *values.split(","))}
        else:
            missing = {name: words | {fold(entry)} for name, words in missing.items()}
    return missing
