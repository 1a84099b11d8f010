"""Settings that say how a table is read."""

from dataclasses import dataclass

from auditor.settings.option import Options, option


@dataclass(frozen=True, kw_only=True)
class ReadSettings(Options):
    """Reading the table"""

    categorical: tuple[str, ...] = option((), "Read this column as categories.", "COL")
    numeric: tuple[str, ...] = option((), "Read this column as numbers.", "COL")
