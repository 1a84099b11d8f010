"""What was decided about an audit's proxies, and which findings that leaves open."""

from datetime import date
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from auditor.record.base import Summary
from auditor.record.text import Name, TextKind

Ruling = Literal["not dropped", "stronger", "another group", "undecided", "no figures", "justified"]
"""Why a confirmed finding is open, the gravest first; or that it is not."""
_Share = Annotated[float, Field(ge=0, le=1)]
_Rows = Annotated[int, Field(ge=1, le=10**15)]


class Seen(Summary):
    """A rule as it stood when the decision was made: the shares of ``members`` and ``others`` that match."""

    model_config = ConfigDict(extra="forbid")
    group: Name
    """As a rule's head gives it, such as ``sex = Female``."""
    members: _Share
    others: _Share
    rows: tuple[_Rows, _Rows] | None = None
    """The effective rows behind each share. Without them, the shares are taken as exact."""
    columns: tuple[Name, ...] = ()
    """The rule's, where they are more than the decision's."""
    ceiling: tuple[_Share, _Share, _Share] | None = None
    """The most that any rule on its one column reached, as a net recall at each penalty."""


class DecisionRecord(Summary):
    """One entry of the file: about a column or, with ``finding``, about one group on that rule's columns."""

    columns: tuple[Name, ...]
    finding: Annotated[str | None, TextKind.PRIVATE] = None
    decided: Literal["keep", "drop", "watch"]
    why: Name
    """Masking takes out the small groups and the rare values that the audit knows of."""
    by: Name
    on: Annotated[date, TextKind.SAFE]
    seen: Annotated[tuple[Seen, ...], TextKind.PRIVATE] = ()
    present: bool = True
    """Its columns are in the audited table, and not ignored."""

    @property
    def signed(self) -> str:
        return f"{self.by}, {self.on}"


class Standing(Summary):
    """Where one confirmed finding stands."""

    finding: int
    """Its position in ``findings``."""
    ruling: Ruling
    entries: tuple[int, ...]
    """The positions of those that speak of it."""


class Decisions(Summary):
    name: Name
    sha256: Name
    entries: tuple[DecisionRecord, ...]
    standings: tuple[Standing, ...] = ()
    """One for each confirmed finding, in their order."""

    @property
    def dropped(self) -> list[str]:
        """The columns that are gone as was decided."""
        gone = (entry for entry in self.entries if entry.decided == "drop" and not entry.present)
        return [entry.columns[0] for entry in gone if len(entry.columns) == 1]

    @property
    def open(self) -> list[Standing]:
        return [one for one in self.standings if one.ruling != "justified"]
