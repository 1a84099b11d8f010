"""Tasks for Popper, findings as Prolog, and a Prolog session over a table."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from auditor.api.auditing import as_record
from auditor.api.keywords import UNSET, ByColumn, OneOrMore, Protected, options_in, with_series
from auditor.errors import InputError
from auditor.files import PathLike, check_outputs, make_folder, write_file
from auditor.logic.linked import linked_samples
from auditor.logic.popper import programs
from auditor.logic.prolog import bridge, export
from auditor.logic.prolog.session import Explanation, Knowledge
from auditor.logic.sample import draw, rows_to_draw_from
from auditor.logic.task import Names, add_operator
from auditor.pipeline.prepare import opened, prepare
from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding, columns_of
from auditor.runtime import Progress, Run
from auditor.settings import Settings
from auditor.table.column import Value
from auditor.table.table import Table

__all__ = ["EncodedTask", "PrologSession", "add_operator", "encode", "to_prolog"]


@dataclass(frozen=True)
class EncodedTask:
    """One task for Popper. ``group`` is None in the paper's encoding, where a task covers all groups.

    ``files`` holds the text of bias.pl, bk.pl, exs.pl and names.json; ``folder`` is where they were written.
    """

    protected: str
    group: Value | None
    sampled: int
    merged: int
    dropped: int
    files: Mapping[str, str] = field(repr=False)
    folder: Path | None = None


def encode(
    table: Any,
    protected: Protected = None,
    *,
    out: PathLike | None = None,
    label: str | None = UNSET,
    ignore: OneOrMore = UNSET,
    feature: OneOrMore = UNSET,
    id: str | None = UNSET,
    bands: ByColumn = UNSET,
    ilp_encoding: Literal["groups", "paper"] = UNSET,
    sample_rows: int | None = UNSET,
    operator: OneOrMore = UNSET,
    max_columns: int = UNSET,
    seed: int = UNSET,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> tuple[EncodedTask, ...]:
    """The tasks that the first run of ``engine="popper"`` would learn from.

    With ``out``, a single task is written into that folder, and several into a subfolder each.

    Example::

        tasks = auditor.encode(auditor.datasets.load_german(), "sex", sample_rows=100)
        print(tasks[0].files["bias.pl"])
    """
    table, protected = with_series(table, protected)
    settings = replace(Settings.build(options_in(locals(), Settings)), engine=("complete",), verify=False)
    run = Run.start(settings.timeout, settings.jobs, progress)
    with prepare(table, settings, run) as prepared:
        roles = prepared.roles
        if not roles.candidates and not roles.related:
            raise InputError(
                "No column is left to encode besides those that are protected, ignored or set aside."
            )
        rows, space = rows_to_draw_from(prepared.dataset, settings, run), prepared.survey.space
    tasks, folders, names = [], [], Names()
    samples = [draw(rows, roles, target, settings, 1) for target in roles.targets if roles.candidates]
    samples = [sample for sample in samples if sample.groups or not roles.related]
    for sample in (*samples, *linked_samples(rows, roles, settings)):
        target = sample.target
        if not sample.groups:
            raise InputError(
                f"Fewer than two groups of {target.name!r} are left after sampling and voting. "
                "Use --no-vote or --sample-per-group."
            )
        for program in programs(sample, space, settings):
            files = {**program.files(), "names.json": json.dumps(program.glossary(), indent=1) + "\n"}
            group = None if program.group is None else program.group.label
            tasks.append(
                EncodedTask(target.name, group, sample.seen.rows, sample.merged, sample.dropped, files)
            )
            folders.append(names.give(len(tasks), program.name.removeprefix("in_" if program.group else "")))
    if not tasks:
        raise InputError("No related row hangs on the main table, so there is nothing to encode.")
    if out is None:
        return tuple(tasks)
    root = Path(out).expanduser()
    places = [root / folder for folder in folders] if len(tasks) > 1 else [root]
    _write(
        tasks, places, [path for path in (table, config, settings.background) if isinstance(path, str | Path)]
    )
    return tuple(replace(task, folder=place) for task, place in zip(tasks, places, strict=True))


def _write(tasks: list[EncodedTask], folders: list[Path], inputs: list[str | Path]) -> None:
    for folder in folders:
        make_folder(folder)
    texts = {
        at / name: text for task, at in zip(tasks, folders, strict=True) for name, text in task.files.items()
    }
    check_outputs(texts, inputs)
    for path, text in texts.items():
        write_file(path, text)


def to_prolog(audit: AuditRecord | PathLike, table: Any = None, **options: Any) -> str:
    """The findings and scorecards as a program for ``swipl``; with ``table``, also the cells they read."""
    record = as_record(audit)
    cells = None if table is None else _read(table, record, options)[0]
    return export.program(record.findings, cells, record.scorecards)


class PrologSession:
    """A table and an audit's findings in SWI-Prolog. ``options`` override how the audit read its table.

    A column is a predicate ``name(Row, Value)``, with rows counted from 0. Finding ``N`` is
    ``audit.findings[N]``: see ``finding(N, Verdict, Clause)``, ``fires(N, Row)`` and ``in_group(N, Row)``.
    """

    def __init__(self, table: Any, audit: AuditRecord | PathLike, **options: Any) -> None:
        bridge.janus()
        record = as_record(audit)
        self._table, settings = _read(table, record, options)
        self._scorecards = [
            card for card in record.scorecards if set(card.columns) <= self._table.columns.keys()
        ]
        self._knowledge: Knowledge | None = Knowledge(self._table, record.findings, settings.task_timeout)

    def query(self, goal: str, *, limit: int | None = None) -> list[dict[str, Any]]:
        """Each solution of ``goal``, which runs as code, as a dict of its variables."""
        return self._open().query(goal, limit)

    def why(self, finding: Finding | int, row: int) -> Explanation:
        """Whether a finding's rule fires on the row at this position, condition by condition."""
        return self._open().why(finding, row)

    def export(self, path: PathLike | None = None) -> str:
        """The findings and the cells that they read as a program; also written if a path is given."""
        text = export.program(self._open().findings, self._table, self._scorecards)
        if path is not None:
            write_file(path, text)
        return text

    def close(self) -> None:
        """Free the memory that Prolog holds for the table."""
        if self._knowledge is not None:
            self._knowledge.module.clear_rows()
        self._knowledge = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> Knowledge:
        if self._knowledge is None:
            raise InputError("This Prolog session is closed. Open a new one.")
        return self._knowledge


def _read(source: Any, audit: AuditRecord, options: Mapping[str, Any]) -> tuple[Table, Settings]:
    """The table as the audit read it. Code that a saved audit names runs only if the caller names it too."""
    saved = {name: value for name, value in audit.settings.items() if name in Settings.declared()}
    settings = Settings.build({**saved, "background": None, "related": (), "timeout": None, **options})
    run = Run.start(settings.timeout, settings.jobs, None)
    with opened(source, settings, run) as dataset:
        table = dataset.sample(dataset.info.rows, settings.seed, run)
    for name in sorted(columns_of(audit.findings) - {column.name for column in dataset.info.all_columns}):
        hint = f" Give the background file, {saved['background']}." if saved.get("background") else ""
        raise InputError(f"The findings read {name!r}, and the table has no such column.{hint}")
    return table, settings
