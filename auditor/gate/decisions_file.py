"""The TOML file of decisions: reading it, and writing one with what is open."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from auditor.errors import InputError
from auditor.files import PathLike
from auditor.gate.justify import same_columns, seen_in
from auditor.language.group import Group
from auditor.language.rule import Rule
from auditor.record.audit import AuditRecord
from auditor.record.decisions import DecisionRecord, Decisions, Seen
from auditor.settings.config import read_toml

_TO_FILL = ("decided", "why", "by", "on")
_KEYS = ("column", "finding", *_TO_FILL, "seen")
_PREFACE = """\
# Fill in an entry to decide on its column, then pass this file as --decisions. A blank entry decides nothing.
#   decided = "keep", "drop" or "watch"; why = the reason; by = who decided; on = the day, as in "2025-01-31"
# `seen` is what you decide on: for each rule, the shares of the group's members and of others that match.
# The decision lapses if the column reveals clearly more, or another group. The worst comes first.
"""


def read_decisions(path: PathLike | None) -> Decisions | None:
    """Entries that nobody has begun to fill in are passed over."""
    if path is None:
        return None
    stored, content = read_toml(path, "decisions")
    listed = stored.pop("decision", [])
    if stored or not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        raise InputError(f"In {path}, each entry must begin with the line [[decision]].")
    entries: dict[int, DecisionRecord] = {}
    for number, given in enumerate(listed, 1):
        try:
            if entry := _entry(given):
                _refuse_rivals(entry, entries)
                entries[number] = entry
        except InputError as error:
            subject = given.get("column") or given.get("finding") or ""
            raise InputError(f"In {path}, decision {number} ({subject!r}): {error}") from None
    sha256 = hashlib.sha256(content).hexdigest()
    return Decisions(name=Path(path).name, sha256=sha256, entries=tuple(entries.values()))


def _entry(given: Mapping[str, Any]) -> DecisionRecord | None:
    if unknown := [key for key in given if key not in _KEYS]:
        raise InputError(f"{unknown[0]!r} is none of the keys, which are {', '.join(_KEYS)}.")
    subjects = [given[key] for key in ("column", "finding") if key in given]
    if len(subjects) != 1 or not isinstance(subjects[0], str) or not subjects[0].strip():
        raise InputError('Name either one column = "NAME" or one finding = "RULE -> GROUP".')
    filled = {key: text for key in _TO_FILL if (text := _in_one_line(given.get(key, "")))}
    if not filled:
        return None
    if lacking := [key for key in _TO_FILL if key not in filled]:
        raise InputError(f"It is unfinished. Fill in: {', '.join(lacking)}.")
    rule = Rule.parse(given["finding"]) if "finding" in given else None
    about = {"columns": rule.sources, "finding": str(rule)} if rule else {"columns": subjects}
    filled |= {"decided": filled["decided"].lower(), "on": filled["on"].partition(" ")[0]}
    try:
        entry = DecisionRecord.model_validate({**about, **filled, "seen": given.get("seen", ())})
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in first["loc"] if isinstance(part, str))
        problem = "Write the day as 2025-01-31" if key == "on" else first["msg"]
        raise InputError(f"{key!r} is wrong. {problem}.") from None
    for seen in entry.seen:
        Group.parse(seen.group)
    return entry


def _in_one_line(value: Any) -> str:
    """Several names or reasons may be a list."""
    return " ".join(", ".join(map(str, value if isinstance(value, list) else [value])).split())


def _refuse_rivals(entry: DecisionRecord, earlier: Mapping[int, DecisionRecord]) -> None:
    for number, other in earlier.items():
        if entry.finding == other.finding and same_columns(entry.columns, other.columns):
            raise InputError(f"Decision {number} is about the same. Keep one of them.")
        for column, finding in ((entry, other), (other, entry)):
            drops = not column.finding and column.decided == "drop" and finding.decided != "drop"
            if drops and any(same_columns(column.columns, [name]) for name in finding.columns):
                raise InputError(f"It contradicts decision {number}: one keeps what the other drops.")


def starter(audit: AuditRecord) -> str:
    """What is open, worst first, and then the decisions that stand. It can take the place of their file.

    A lapsed decision is blank again. One that had no figures gets this audit's.
    """
    entries = dict(enumerate(audit.decisions.entries if audit.decisions else ()))
    standings = {one.finding: one for one in (audit.decisions.standings if audit.decisions else ())}
    blank: dict[tuple[tuple[str, ...], str | None], str] = {}
    for at, finding in sorted(enumerate(audit.findings), key=lambda pair: -pair[1].separation):
        standing = standings.get(at)
        spoken = {place: entries[place] for place in standing.entries} if standing else {}
        if standing and standing.ruling in ("stronger", "another group"):
            for old in filter(lambda old: old.seen, spoken.values()):
                was = _toml(f"{old.decided}: {old.why} ({old.by}, {old.on})")
                blank[old.columns, old.finding] = f"# Lapsed ({standing.ruling}). It was {was}\n"
        elif finding.confirmed and (standing is None or standing.ruling == "undecided"):
            for name in finding.columns:
                if not any(same_columns([name], old.columns) for old in spoken.values()):
                    blank.setdefault(((name,), None), "")
    parts = [_PREFACE]
    for (columns, rule), remark in blank.items():
        seen = seen_in(audit, columns, rule)
        parts.append(remark + "".join(_lines(columns, rule, dict.fromkeys(_TO_FILL, ""), seen)))
    for old in entries.values():
        if (old.columns, old.finding) not in blank:
            seen = old.seen or seen_in(audit, old.columns, old.finding)
            filled = {key: str(getattr(old, key)) for key in _TO_FILL}
            parts.append("".join(_lines(old.columns, old.finding, filled, seen)))
    return "\n".join(parts)


def _lines(
    columns: tuple[str, ...], rule: str | None, filled: Mapping[str, str], seen: tuple[Seen, ...]
) -> Iterator[str]:
    yield "[[decision]]\n"
    for key, value in {**({"finding": rule} if rule else {"column": columns[0]}), **filled}.items():
        yield f"{key} = {_toml(value)}\n"
    yield "seen = [\n"
    for one in seen:
        fields = one.model_dump(
            exclude_defaults=True, exclude={"columns"} if one.columns == columns else None
        )
        yield f"  {{ {', '.join(f'{key} = {_toml(value)}' for key, value in fields.items())} }},\n"
    yield "]\n"


def _toml(value: Any) -> str:
    """JSON's strings, numbers and arrays are TOML's, once what cannot be printed is spelt as TOML does."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in text)
