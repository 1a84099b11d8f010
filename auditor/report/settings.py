"""The settings that a report reads, with their types."""

from pydantic import ValidationError

from auditor.errors import InputError
from auditor.record.audit import AuditRecord
from auditor.record.base import Record


class ReportSettings(Record):
    """A saved audit may lack any of these, and may hold settings and engines that this version lacks."""

    label: str | None = None
    prediction: str | None = None
    weight: str | None = None
    id: str | None = None
    no_id: bool = False
    engine: tuple[str, ...] = ("complete",)
    cost: tuple[str, ...] = ()
    seed: int | None = None


def settings_of(record: AuditRecord) -> ReportSettings:
    try:
        return ReportSettings.model_validate(record.settings)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The audit's setting {first['loc'][0]} is not valid: {first['msg']}.") from None
