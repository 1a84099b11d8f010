"""The settings with which a table is audited again: those of the signed audit."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from auditor.errors import InputError
from auditor.evidence.counts import ratio
from auditor.gate.baseline import cuts_in
from auditor.language.literal import as_text
from auditor.outcomes.direction import favourable_values
from auditor.reading.column_types.dates import named_as_dates
from auditor.record.audit import AuditRecord
from auditor.record.outcomes import Outcomes
from auditor.settings import Settings, Thresholds
from auditor.settings.gate import AuditSettings, GateSettings, RetestSettings, SignedModel
from auditor.settings.reading import LAYOUT
from auditor.table.column import fold
from auditor.table.table import find, split_entry

S = TypeVar("S", bound=RetestSettings)
_OF_ONE_RUN = ("timeout", "sweep", "verify", "dropped", "background", "estimator")
"""A background file and a model's are code. Only the user may say that they are to run, not a JSON file."""
_LAYOUT = (*LAYOUT, "encoding")
OF_FORMAT_1 = ("min_gain", "min_lift")
"""The thresholds by which format 1 judged. They would make today's verdicts milder."""
_FIXED = (
    *("protected", "weight", "id", "bands", "pool", "intersect", "label", "prediction"),
    *("max_columns", "plain", "control", "by", "probabilities"),
)
"""With any of these changed, a figure would no longer mean what the signed one means."""
_ADDED_TO = ("ignore", "categorical", "numeric", "missing")
"""To say one of these of a new column is not to take back what was said of the signed ones."""


@dataclass(frozen=True, kw_only=True)
class MonitorSettings(GateSettings, SignedModel, AuditSettings, RetestSettings):
    """All settings of ``monitor``."""

    may_have_one_group = True


class SignedScore(NamedTuple):
    column: str
    cutoff: float
    share: float | None
    """The share that the cutoff approved, unless that was all or none."""


def signed_score(signed: AuditRecord) -> SignedScore | None:
    scores = [(outcomes, outcomes.score) for outcomes in signed.counted_outcomes if outcomes.score]
    if not scores:
        return None
    outcomes, cut = max(scores, key=lambda score: sum(row.rows for row in score[0].groups))
    rated = [(row.rows, row.selection_rate.value) for row in outcomes.listed if row.selection_rate]
    share = round(ratio(sum(rows * rate for rows, rate in rated), sum(rows for rows, _ in rated)), 6)
    return SignedScore(outcomes.column, cut.cutoff, share if 0 < share < 1 else None)


def settings_after(
    signed: AuditRecord, given: Mapping[str, Any], table: Any, kind: type[S], has_model: bool = False
) -> S:
    """``given`` are the user's own. For ``monitor`` they may not redefine what is compared."""
    if signed.settings.get("background") and not given.get("background"):
        raise InputError(
            f"The baseline ran the Prolog code in {signed.settings['background']}. Name that file with "
            "--background: code never runs on a baseline's word alone."
        )
    known = kind.declared()
    left_out = [*_OF_ONE_RUN, *(() if _same_kind_of_file(table, signed) else _LAYOUT)]
    left_out += OF_FORMAT_1 if signed.judged_by == "gain" else ()
    left_out += ("cutoff", "approval_rate") if {"cutoff", "approval_rate"} & set(given) else ()
    carried = {
        name: value
        for name, value in signed.settings.items()
        if name in known and known[name].stored and name not in left_out
    }
    carried["related"] = () if "related" in given else related_beside(table, signed)
    said = dict(given)
    if kind is MonitorSettings:
        _refuse_changes(carried, given, signed)
        said = {name: value for name, value in given.items() if not (name in _FIXED and carried.get(name))}
        _require_model(signed, has_model)
        if signed.leakage is None and not {**carried, **given}.get("max_leakage"):
            carried["leakage"] = False  # There is nothing to compare it with.

    merged = {**carried, **said}
    settings = kind.build(merged)
    for name in _ADDED_TO:
        if carried.get(name):
            merged[name] = list(dict.fromkeys([*carried[name], *getattr(settings, name)]))
            said.pop(name, None)
    settings = kind.build(merged)
    merged |= _as_decided(signed, settings, "positive" in said, has_model) | _as_read(signed, settings)
    return kind.build({**merged, "inherited": [name for name in merged if name not in said]})


def _require_model(signed: AuditRecord, has_model: bool) -> None:
    model = signed.model if signed.model and signed.model.score and signed.model.kind != "score" else None
    if has_model and model is None:
        raise InputError(
            "The baseline holds no outcomes of a model that was run. Sign 'auditor model --estimator FILE "
            "--json FILE', or leave the model out."
        )
    if model and model.kind != "reference" and not has_model:
        raise InputError(
            f"The baseline audited the model {signed.settings.get('estimator') or model.name}, which has to "
            "score this table too. Name its file with --estimator (model= in Python): code never runs on a "
            "baseline's word alone."
        )


def require_same_thresholds(limits: Thresholds, baseline: AuditRecord) -> None:
    for name, signed in Thresholds.among(baseline.settings).stored().items():
        if (value := getattr(limits, name)) != signed:
            raise InputError(
                f"The baseline was made with {Thresholds.flag(name)} {signed}, and this "
                f"audit has {value}. Use the same thresholds, or make a new baseline."
            )


def with_signed_bands(signed: AuditRecord, settings: Settings) -> list[str]:
    """The --bands of these settings, and the signed cuts of each protected column that they leave uncut."""
    chosen = [entry.rpartition("=")[0] for entry in settings.bands]
    chosen += [entry.partition("=")[0] for entry in settings.pool]
    return [
        *settings.bands,
        *(
            f"{name}={','.join(cuts)}"
            for name, cuts in cuts_in(signed).items()
            if find(name, settings.protected) and not find(name, chosen)
        ),
    ]


def related_beside(table: Any, signed: AuditRecord) -> list[str]:
    """An audit saves the names of its related files without their folder. They are taken from the table's."""
    entries = []
    for name, _, file in (entry.partition("=") for entry in signed.settings.get("related") or ()):
        beside = (
            Path(table).expanduser().parent / Path(file).name
            if isinstance(table, str | os.PathLike)
            else None
        )
        if beside is None or not beside.exists():
            raise InputError(
                f"The saved audit has the related table {name!r}, and no file of the same name lies beside "
                f"this table. Give each related table, as in --related {name}=TABLE."
            )
        entries.append(f"{name}={beside}")
    return entries


def _same_kind_of_file(table: Any, signed: AuditRecord) -> bool:
    """A separator or a sheet that suited a CSV file or a workbook says nothing of a frame or of Parquet."""
    if not isinstance(table, str | os.PathLike) or signed.source.name is None:
        return False

    def kind(name: str | os.PathLike[str]) -> str:
        suffix = Path(name).suffix.lower()
        return (
            suffix if suffix in (".parquet", ".feather", ".arrow", ".json", ".jsonl", ".xlsx", ".xls") else ""
        )

    return kind(table) == kind(signed.source.name)


def _refuse_changes(carried: Mapping[str, Any], given: Mapping[str, Any], signed: AuditRecord) -> None:
    then, now = MonitorSettings.build(carried), MonitorSettings.build({**carried, **given})
    # Alpha is also the gate's own, so it may be chosen anew.
    require_same_thresholds(replace(now, alpha=then.alpha), signed)
    for name in _FIXED:
        old, new = getattr(then, name), getattr(now, name)
        may_be_added = name in ("label", "prediction", "bands", "control", "by") and not old
        if _folded(old) != _folded(new) and not may_be_added:
            raise InputError(
                f"{Settings.flag(name)} differs from the baseline's, so their figures would not compare. "
                "Leave it out, or sign a new audit."
            )


def _folded(value: Any) -> set[str]:
    return {str(item).casefold() for item in (value if isinstance(value, tuple) else [value])}


def _as_decided(
    signed: AuditRecord, settings: Settings, is_positive_said: bool, has_model: bool
) -> dict[str, Any]:
    """What the signed audit decided from its own rows, and other rows might decide otherwise."""
    decided: dict[str, Any] = {"bands": with_signed_bands(signed, settings)}
    model = signed.model if has_model else None
    roles = [name for name in (settings.label, settings.prediction, model and model.score) if name]
    known = {name: one for name, one in _with_known_direction(signed).items() if find(name, roles)}
    if model and model.score in known and not known[model.score].score and not known[model.score].is_amount:
        del known[model.score]  # It decides by a rule of its own, and its classes say which is favourable.
    if not is_positive_said:
        # What was said of a model's classes, or of a column whose side is not known, still holds.
        unsettled = [name for name in roles if not find(name, known) or (model and name == model.score)]
        keeps_bare = len(known) < len(roles) or (model and not settings.label)
        named = [*roles, *(outcomes.column for outcomes in signed.outcomes)]
        about = ((entry, split_entry(entry, named)[0]) for entry in settings.positive)
        decided["positive"] = [
            entry for entry, name in about if name in unsettled or (keeps_bare and not name)
        ]
    entries = decided.get("positive", settings.positive)
    said = {split_entry(entry, list(known))[0] for entry in entries}
    # A bare value that is said anew is for a column of decisions, and so stands in for the signed one.
    said |= {name for name, one in known.items() if is_positive_said and None in said and not one.score}
    decided["positive"] = [
        *entries,
        *chain(*(_favourable(known[name]) for name in known if name not in said)),
    ]
    score = signed_score(signed)
    is_cut = settings.is_cut or (model and model.decides)
    if score and find(score.column, roles) and not is_cut:
        decided["cutoff"] = score.cutoff
    elif score and score.share and settings.approval_rate == (signed.settings.get("approval_rate") or -1):
        # The share that was reached, not the one that was asked: between two steps of a coarse score, the
        # nearest cutoff would otherwise change with the sample.
        decided["approval_rate"] = score.share
    return decided


def _as_read(signed: AuditRecord, settings: Settings) -> dict[str, Any]:
    """What the signed cells made plain and these may not, as when no date here is past the 12th."""
    columns = [column.reading for column in signed.columns]
    notations = {column.notation for column in columns}
    orders = notations & {"day-first", "month-first"}
    said = (*settings.categorical, *settings.numeric)
    unsaid = [column for column in columns if not find(column.name, said)]
    amounts = [c.name for c in unsaid if c.kind == "number" and named_as_dates(c.name) and not c.derived_from]
    return {
        "date_order": settings.date_order or (orders.pop() if len(orders) == 1 else None),
        "decimal": settings.decimal or ("comma" if "comma" in notations else None),
        "categorical": [*settings.categorical, *(c.name for c in unsaid if c.notation == "digits")],
        "numeric": [*settings.numeric, *amounts],
    }


def _with_known_direction(signed: AuditRecord) -> dict[str, Outcomes]:
    """By column. Before format 3 an audit guessed the favourable side, and no guess is taken over."""
    said = Settings.among({"positive": signed.settings.get("positive")}).positive
    known: dict[str, Outcomes] = {}
    for outcomes in reversed(signed.outcomes):
        name, values = outcomes.column, outcomes.counted
        named = (split_entry(entry, [one.column for one in signed.outcomes]) for entry in said)
        is_said = any(about == name or fold(text) in map(fold, map(as_text, values)) for about, text in named)
        # The label comes first here, and a prediction's side follows from it.
        follows = any(column != name for column in known)
        if outcomes.positive is not None and (
            is_said or follows or outcomes.is_amount or favourable_values(name, values)
        ):
            known[name] = outcomes
    return known


def _favourable(outcomes: Outcomes) -> list[str]:
    if outcomes.score:
        return [f"{outcomes.column}={'high' if outcomes.score.higher_is_favourable else 'low'}"]
    return [f"{outcomes.column}={as_text(value)}" for value in outcomes.counted]
