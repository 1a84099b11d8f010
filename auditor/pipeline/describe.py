"""The parts of the record that say what was audited and what was searched."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import fmean
from typing import Any, cast

from auditor.errors import EngineError, OutOfTimeError
from auditor.evidence.assign import named_columns
from auditor.evidence.block import ROWS
from auditor.evidence.space import Family
from auditor.evidence.validate import Judged
from auditor.pipeline.prepare import Study
from auditor.record.audit import (
    AuditRecord,
    ColumnRecord,
    Figures,
    GroupRecord,
    Role,
    Search,
    Source,
    SweepResult,
)
from auditor.record.finding import Finding, Findings, HeldOut
from auditor.search.distribution import distributions, rare_values
from auditor.search.engine import Result
from auditor.search.survey import CUTS, FINE_CUTS, INTERVAL_CUTS, TAIL
from auditor.settings import Settings
from auditor.wording import counted, series

_MOST_DISTRIBUTIONS = 500


@dataclass
class Draft:
    """A record that the stages fill in. A stage that fails leaves a problem and spares the rest."""

    record: AuditRecord

    def set(self, **fields: Any) -> None:
        self.record = self.record.model_copy(update=fields)

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OutOfTimeError, EngineError) as error:
            problem = str(error) if isinstance(error, EngineError) else f"{name} ran out of time."
            self.set(problems=(*self.record.problems, problem))


def empty_record(study: Study, command: Any) -> AuditRecord:
    """What is known before anything is counted."""
    info = study.dataset.info
    named = {
        name: "ignored" if role == "ignore" else role
        for name, role in named_columns(info, study.settings).items()
    }
    roles = {**dict.fromkeys(study.roles.candidates, "candidate"), **named}
    columns = [ColumnRecord(role=cast(Role, roles.get(c.name, "set aside")), reading=c) for c in info.columns]
    known = {
        "rows": info.rows,
        "source": Source(name=info.name, sha256=info.sha256),
        "columns": tuple(columns),
    }
    return unread_record(study.settings, command).model_copy(
        update={**known, "notices": study.notices, "problems": ()}
    )


def unread_record(settings: Settings, command: Any) -> AuditRecord:
    """The audit of a table that could not be read in time."""
    return AuditRecord(
        command=command,
        rows=0,
        complete=False,
        problems=(
            "The time ran out while the table was being read, so nothing was counted. Raise --timeout.",
        ),
        source=Source(name=None, sha256=None),
        settings=settings.stored(),
        findings=Findings(),
        groups=(),
        left_out={},
        columns=(),
    )


def described(study: Study, judged: Sequence[Judged], drawn: int = _MOST_DISTRIBUTIONS) -> Findings:
    """Judged rules as findings; the first ``drawn`` with the distributions of their columns."""
    survey, numbers = study.survey, {group: at for at, group in enumerate(study.roles.groups)}
    findings = []
    for at, one in enumerate(judged):
        group = numbers.get(one.rule.head)
        shown = distributions(survey, one.rule, group) if at < drawn and group is not None else ()
        held_out = one.held_out and HeldOut.model_validate(one.held_out, from_attributes=True)
        findings.append(
            Finding.of(
                one.rule,
                one.counts,
                verdict=one.verdict,
                p_value=one.p_value,
                found_by=one.engines,
                held_out=held_out,
                rare_values=rare_values(survey, one.rule),
                distributions=shown,
            )
        )
    return Findings(findings)


def groups(study: Study, misses: Sequence[Finding] = ()) -> dict[str, Any]:
    """The record's ``groups`` and ``left_out``."""
    survey, settings = study.survey, study.settings
    nearest = {miss.head: miss for miss in misses}
    records = [
        GroupRecord(
            protected=group.protected,
            group=group.label,
            rows=int(survey.totals[ROWS, at]),
            share=survey.base_rates[at],
            testable=survey.testable(at, settings.alpha)
            or (settings.paper and survey.base_rates[at] > settings.min_coverage),
            nearest_miss=nearest.get(group.parts),
        )
        for at, group in enumerate(study.roles.groups)
    ]
    left_out = {
        target.name: study.dataset.info.rows - int(survey.totals[ROWS, own].sum())
        for target, own in zip(study.roles.targets, survey.targets, strict=True)
    }
    return {"groups": tuple(records), "left_out": left_out}


def search(study: Study, result: Result | None) -> Search:
    """``result`` is None when the complete engine was not asked for."""
    space, settings, columns = study.survey.space, study.settings, len(study.roles.candidates)
    lengths = range(1, min(settings.max_columns, columns) + 1)
    families: list[tuple[Family, int]] = [*(("plain", length) for length in lengths), ("interval", 1)]
    families += [("comparison", 2)] * (2 in lengths)
    finished, which = 0, None
    if result is not None:
        length, some = result.finished_length, result.finished_columns
        finished = sum(math.comb(columns, size) for size in range(1, length + 1))
        finished += math.comb(columns, length + 1) - math.comb(columns - len(some), length + 1)
        if length < settings.max_columns:
            done = [f"every set of up to {counted(length, 'column')}"] if length else []
            if some:
                done.append(
                    f"every set of {length + 1} that holds {series(some, 'or')}" if length else series(some)
                )
            which = ", and ".join(done) or "none"
    return Search(
        description=_space_in_words(study),
        rules=sum(space.size(*family, rate) for family in families for rate in study.survey.base_rates),
        column_sets=sum(math.comb(columns, length) for length in lengths),
        finished=finished,
        finished_description=which,
        value_sets=result is not None and any(column.takes_sets for column in space.columns.values()),
        streamed=not study.dataset.parts.in_memory,
    )


def _space_in_words(study: Study) -> str:
    candidates = len(study.roles.candidates)
    most = min(study.settings.max_columns, candidates)
    cuts = f"at every value, or {FINE_CUTS:,} quantiles"
    cuts += f", in one-column rules and at up to {CUTS} quantiles in longer ones" if most > 1 else ""
    kinds = ["equality", "is missing", f"below or above a cut ({cuts})"]
    if not study.settings.plain:
        kinds.append(
            f"an interval on one column (up to {INTERVAL_CUTS} quantiles, outside the {TAIL:.0%} tails)"
        )
        kinds += ["a comparison of two columns on a like scale"] * (most > 1)
    return f"rules on up to {most} of {counted(candidates, 'column')}, using {series(kinds, 'or')}"


def sweep_result(findings: Sequence[Judged]) -> SweepResult:
    figures = {name: [getattr(one.counts, name) for one in findings] for name in Figures.model_fields}
    mean, best = (
        Figures(**{name: summary(values) for name, values in figures.items()}) if findings else None
        for summary in (fmean, max)
    )
    return SweepResult(findings=len(findings), mean=mean, best=best)


def source(study: Study) -> Source:
    """A table that came from no one file is known by its cells, whatever their order."""
    info = study.dataset.info
    if info.sha256 is not None:
        return Source(name=info.name, sha256=info.sha256)
    names = sorted(column.name for column in info.columns)
    parts = study.dataset.parts
    total = parts.reduce(lambda table: int(table.row_hashes().sum()), study.run, "Hashing the table") % 2**64
    return Source(name=None, sha256=hashlib.sha256(repr((names, info.rows, total)).encode()).hexdigest())
