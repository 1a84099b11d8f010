"""The toxicity experiment of Adragna et al. (2020): one training run for each identity."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from auditor.api.training import TrainedAudit, run_training
from auditor.errors import InputError
from auditor.pipeline.train import AllSettings, ready
from auditor.reading.read import read_table
from auditor.record.audit import Source
from auditor.runtime import Progress, Run
from auditor.settings.reading import FormatSettings
from auditor.table.table import Notice
from auditor.training.environments import SMALLEST_CELL, TooFewRowsError, counts, require_cells
from auditor.training.toxicity import identity_frames


def experiments(
    source: Any, progress: Progress | None = None, **options: Any
) -> Iterator[tuple[str, TrainedAudit | InputError]]:
    """Each identity's result, or the reason why its comments do not suffice."""
    given = AllSettings.build({**options, "environments": "shift"})
    run = Run.start(given.timeout, given.jobs, progress)
    settings = replace(
        given,
        protected=("identity",),
        label="toxic",
        text="comment",
        **vars(FormatSettings()),
    )
    # The record's own settings are of a table made here. The repeat command needs those that were given.
    declared = AllSettings.declared()
    typed = {name: value for name, value in given.stored().items() if not declared[name].is_default(value)}
    del typed["environments"]
    ready(settings, run)
    table, info = read_table(source, given)
    for identity, frame in identity_frames(
        table, given.text, given.label, given.max_rows, given.seed
    ).items():
        try:
            about = (frame.identity == identity).to_numpy()
            require_cells(counts(about, frame.toxic.to_numpy()), SMALLEST_CELL, "usable")
            result = run_training(frame, replace(settings, proxy_group=identity), run)
        except TooFewRowsError as error:
            yield identity, error
        else:
            origin = Source(name=info.name, sha256=info.sha256)
            notice = Notice(
                f"auditor toxicity made these columns from the file's {info.rows:,} rows, keeping comments "
                f"about {identity} alone and about no identity."
            )
            changes = {
                "source": origin,
                "notices": (notice, *result.notices),
                "settings": {**result.settings, "toxicity": typed},
            }
            yield identity, result.model_copy(update=changes)
