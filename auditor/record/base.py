"""The base of every value that is saved in an audit's JSON."""

from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, PrivateAttr


@dataclass(frozen=True, eq=False)
class Origin:
    """Where in its audit a value stands, which is what masking it alone takes. It is no part of the value."""

    audit: Any = None
    owners: tuple[Any, ...] = ()
    """The records that hold it, from the outermost to the nearest."""
    holds: Any = None
    """For a list, what its field holds."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Origin)

    def __hash__(self) -> int:
        return 0

    def masked(self, value: Any) -> Any:
        """``value`` as it stands in the masked audit. None if it is withheld."""
        from auditor.record.masking import masked_part

        return masked_part(value, self)


class Record(BaseModel):
    """Frozen and checked on loading. A figure that is undefined is None, never NaN.

    It reaches a page or a notebook only if it has a field of the type ``People``, or is a ``Summary``.
    """

    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="strings")
    withheld: ClassVar[bool] = False
    """True only in a masked copy, for a record whose figures would describe too few people."""
    _origin: Origin = PrivateAttr(default_factory=Origin)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """What a notebook shows and saves."""
        shown = self._origin.masked(self)
        printer.text(
            f"<{type(self).__name__}: withheld, as too few people>" if shown is None else repr(shown)
        )


class Summary(Record):
    """Figures on everyone in the table, in the groups that it names, or behind the record that holds it."""
