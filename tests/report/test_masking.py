"""No field of the record can carry a cell into the page by being forgotten."""

import re
from dataclasses import dataclass, replace
from typing import Any

import pytest

from auditor.language.group import Membership
from auditor.record.audit import AuditRecord
from auditor.record.base import Record, Summary
from auditor.record.masking import masked
from auditor.record.text import (
    Cell,
    GroupLabel,
    Name,
    People,
    TextKind,
    declared,
    field_types,
    leaves,
)
from auditor.report.html import notebook_html, to_html
from auditor.settings import Settings
from auditor.settings.training import TrainSettings
from auditor.table.column import Value

QUOTING_SETTINGS = {"proxy", "proxy_group", "positive", "reference"}
SHOWN_SETTINGS = {
    *("protected", "label", "prediction", "ignore", "weight", "keep", "cost", "categorical", "numeric"),
    *("columns", "proxy_column", "split_by", "text", "sheet", "separator", "quote", "encoding"),
    *("operator", "background", "device", "embedding", "feature", "id", "related", "link", "main_table"),
    *("control", "by"),
    "probabilities",
    # These hold values, and the manual says that the page shows them as they were typed.
    *("missing", "bands", "pool"),
}


def text_fields(cls):
    """The kind of every field that can hold text, in a class and all that it can hold."""
    return {
        f"{inner.__name__}.{name}": kind
        for inner in classes_in(cls)
        for name, kind in declared(inner).items()
        if kind and kind not in NO_TEXT
    }


NO_TEXT = (TextKind.PEOPLE, TextKind.ROWS, TextKind.PRIVATE)


def classes_in(cls):
    nested = [leaf for hint in field_types(cls).values() for leaf in leaves(hint) if isinstance(leaf, type)]
    return {cls}.union(*map(classes_in, nested))


def map_text(value, change, kind=None, owners=()):
    if value is None or kind in (TextKind.SAFE, *NO_TEXT):
        return value
    if isinstance(value, tuple | list) and kind is not TextKind.HEAD:
        return type(value)(map_text(item, change, kind, owners) for item in value)
    if kind:
        return change(kind, value, owners) if value != () else value
    fields = declared(type(value)).items()
    new = {name: map_text(getattr(value, name), change, inner, (*owners, value)) for name, inner in fields}
    return value.model_copy(update=new) if isinstance(value, Record) else replace(value, **new)


def undeclared(cls):
    return {name for name, kind in text_fields(cls).items() if kind is TextKind.UNDECLARED}


@dataclass(frozen=True)
class Part:
    note: str


class Careless(Summary):
    bare: str | None = "Xyzzy"
    value: Value = "Xyzzy"
    keys: dict[str, int] = {"Xyzzy": 1}  # noqa: RUF012
    anything: Any = ("Xyzzy",)
    mixed: tuple[Name, str] = ("job", "Xyzzy")
    parts: tuple[Part, ...] = (Part("Xyzzy"),)
    cell_of_unknown_rarity: Cell = "Xyzzy"
    group_of_unknown_column: GroupLabel = "Xyzzy"
    name: Name = "job"


class Extended(AuditRecord):
    careless: Careless = Careless()


class Silent(Record):
    protected: Name = "sex"
    group: GroupLabel = "Male"
    mean_pay: float = 31_337


class Segment(Silent):
    people: People


class WithSegments(AuditRecord):
    silent: Silent | None = Silent()
    segments: tuple[Segment, ...] = (Segment(people=9), Segment(people=10), Segment(people=99, group="X"))


def test_every_record_says_who_stands_behind_it():
    records = {cls for cls in classes_in(AuditRecord) if issubclass(cls, Record)}
    silent = {
        c for c in records if not issubclass(c, Summary) and TextKind.PEOPLE not in declared(c).values()
    }
    assert not silent, "Give these a field of the type People, or make them a Summary."


def test_a_record_is_withheld_unless_it_says_that_enough_people_stand_behind_it(make):
    hidden = masked(WithSegments(**dict(make.record(groups=[make.group("Male", 600), make.group("X", 3)]))))
    assert hidden.silent is None
    assert [segment.people for segment in hidden.segments] == [10]


def test_every_field_that_can_hold_text_says_whether_it_is_a_cell():
    assert {"Bin.label", "Condition.value", "Notice.examples"} <= set(text_fields(AuditRecord))
    assert not undeclared(AuditRecord), "Give these a type from auditor/record/text.py."


def test_a_forgotten_field_is_noticed_and_its_text_withheld(make):
    forgotten = {f"Careless.{name}" for name in ("bare", "value", "keys", "anything", "mixed")}
    assert undeclared(Extended) == forgotten | {"Part.note"}
    hidden = masked(Extended(**dict(make.record()))).careless
    assert "Xyzzy" not in repr(hidden)
    assert hidden.name == "job"


def test_every_setting_that_can_hold_text_is_known_to_be_masked_or_shown():
    stored = Settings.build({}).stored() | TrainSettings.build({}).stored()
    hints = field_types(Settings) | field_types(TrainSettings)
    assert {name for name in stored if any(leaves(hints[name]))} == QUOTING_SETTINGS | SHOWN_SETTINGS


MEN = {"protected": "sex", "group": "Male", "kind": "leakage", "columns": ()}
GATED = {
    "gate": {
        "alpha": 0.05,
        "worse": [{**MEN, "result": "worse", "before": 0.6, "after": 0.9, "margin": 0.1, "tolerance": 0.03}],
        "breaches": [{**MEN, "value": 0.9, "interval": (0.85, 0.95), "limit": 0.8}],
        "groups": [{"protected": "sex", "group": "Other", "state": "went", "signed_rows": 3, "rows": 0}],
    },
    "trend": {"names": ("then", "now"), "rows": (900, 1000), "series": [{**MEN, "values": (0.6, 0.9)}]},
}


@pytest.mark.parametrize("render", [to_html, notebook_html])
def test_no_mark_in_any_cell_field_reaches_the_page(make, render):
    reached = set()

    def mark(kind, value, owners):
        """All cells get one mark, which every finding lists as rare. Both groups are small."""
        reached.add((type(owners[-1]).__name__, kind))
        match kind:
            case TextKind.GROUP_LABEL:
                return f"Xyzzy{value}"
            case TextKind.GROUP_NAME:
                return value.replace("= ", "= Xyzzy")
            case TextKind.HEAD:
                return tuple(Membership(part.column, f"Xyzzy{part.value}") for part in value)
            case TextKind.SETTINGS:
                return value | {"proxy": ["job = Xyzzy -> sex = a"], "proxy_group": "Xyzzy"}
            case TextKind.POSITIVE:
                return value
            case _:
                return "Xyzzy"

    audit = make.everything(members=9, rare_values=("nurse",))
    findings = [finding.model_copy(update={"rare_values": ("any",)}) for finding in audit.findings]
    small = (audit.groups[0], make.group("Female", 9, left_out=(Membership("sex", "Female"),)))
    parts = {"findings": findings, "groups": small, "model": make.model_audit(), **GATED}
    audit = map_text(AuditRecord(**{**dict(audit), **parts}), mark)
    kinds = {(name.partition(".")[0], kind) for name, kind in text_fields(AuditRecord).items()}
    assert reached == {pair for pair in kinds if pair[1] is not TextKind.SAFE}, "Extend everything()."
    assert "Xyzzy" in make.printed(audit)
    assert "Xyzzy" not in repr(masked(audit))
    assert not re.findall(".{0,40}Xyzzy", render(audit))
    assert not re.findall(".{0,40}Xyzzy", render(audit.model_copy(update={"model": None})))
