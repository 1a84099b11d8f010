"""Settings that name further tables, and say how they hang on the main one."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from auditor.errors import InputError
from auditor.settings.option import Options, option

# The addresses of files on the web and in buckets are no databases.
_URL = re.compile(
    r"(?!(?:https?|s?ftp|file|s3|gs|az|abfss?|hdfs):)([\w+]+://)(?:([^:/@]*)(?::.*)?@)?([^?]*).*", re.DOTALL
)


def is_url(source: Any) -> bool:
    """Whether it is the URL of a database."""
    return isinstance(source, str) and _URL.fullmatch(source) is not None


def has_a_stray_at(url: str) -> bool:
    """An @ within a password, be that in the query, would make its rest pass for the host."""
    return re.search(r"(@|\?\w+=).*@", url, re.DOTALL) is not None


def without_secrets(url: str) -> str:
    """The URL without its password and its query, which may hold one too."""
    found = _URL.fullmatch(url)
    assert found is not None
    scheme, user, place = found.groups()
    if has_a_stray_at(url):
        return f"{scheme}..."
    return f"{scheme}{user}@{place}" if user else scheme + place


@dataclass(frozen=True, eq=False)
class Related:
    """One entry of --related. ``source`` is a path, a database's URL or a frame."""

    name: str
    source: Any = field(repr=False)

    @classmethod
    def of(cls, entry: Any) -> "Related":
        if isinstance(entry, Related):
            return entry
        name, _, source = entry.partition("=") if isinstance(entry, str) else ("", "", "")
        if not name.strip() or not source or is_url(entry):
            raise InputError("--related takes NAME=TABLE, as in trans=transactions.csv; in Python, a dict.")
        return cls(name.strip(), source)

    def __str__(self) -> str:
        """As an audit stores it: without the folder, a password or the cells."""
        if is_url(self.source):
            return f"{self.name}={without_secrets(self.source)}"
        is_path = isinstance(self.source, str | os.PathLike)
        return f"{self.name}={Path(self.source).name if is_path else 'FRAME'}"


def related_files(related: Any) -> list[Any]:
    """The paths in a value of --related, which no output may replace."""
    sources = (entry.source for entry in LinkSettings.build({"related": related}).related)
    return [source for source in sources if isinstance(source, str | os.PathLike)]


@dataclass(frozen=True, kw_only=True)
class LinkSettings(Options):
    """Linked tables"""

    related: tuple[Any, ...] = option((), "A further table, and the name that it goes by.", "NAME=TABLE")
    link: tuple[str, ...] = option((), "Keys that match, as in id=trans.client_id.", "COL=TABLE.COL")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "related", tuple(map(Related.of, self.related)))

    @classmethod
    def build(cls, given: Mapping[str, Any]) -> Self:
        related = given.get("related")
        if isinstance(related, Mapping):
            # Its tables may be frames, which must not become text as other values do.
            given = {**given, "related": [Related(str(name), table) for name, table in related.items()]}
        settings = super().build(given)
        if (
            "engine" in cls.declared()
            and "engine" not in given
            and (settings.related or given.get("main_table"))
        ):
            return super().build({**given, "engine": ("complete", "clingo")})
        return settings

    def stored(self) -> dict[str, Any]:
        return {**super().stored(), "related": list(map(str, self.related))}
