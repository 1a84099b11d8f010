"""The stage that finds, for each group that is behind, the rules that carry its gap."""

from collections.abc import Mapping, Sequence
from functools import partial

from threadpoolctl import threadpool_limits

from auditor.language.formula import with_formulas
from auditor.outcomes.kinds import Outcome
from auditor.pipeline.find import telling_formulas
from auditor.pipeline.prepare import Prepared
from auditor.record.finding import Findings
from auditor.record.outcomes import GroupOutcome, Outcomes
from auditor.search.summaries import summaries
from auditor.table.column import Array
from auditor.table.table import Table


def with_carriers(
    compared: Sequence[Outcomes], outcomes: Sequence[Outcome], prepared: Prepared, findings: Findings
) -> tuple[Outcomes, ...]:
    if not _has_a_gap(compared):
        return tuple(compared)
    # Imported late, since scikit-learn is slow to load.
    from auditor.learn.sample import POOL_ROWS

    rows = prepared.dataset.sample(POOL_ROWS, prepared.settings.seed, prepared.run)
    numbers = {outcome.column: outcome.numbers(rows) for outcome in outcomes}
    return with_carriers_in(rows, numbers, compared, prepared, findings)


def with_carriers_in(
    rows: Table,
    numbers: Mapping[str, Array],
    compared: Sequence[Outcomes],
    prepared: Prepared,
    findings: Findings,
) -> tuple[Outcomes, ...]:
    """``numbers`` has each outcome's for these rows, as a model's decisions are only known for some."""
    if not _has_a_gap(compared) or not prepared.roles.targets:
        return tuple(compared)
    from auditor.leakage.carriers import Gaps
    from auditor.learn.sample import Pool

    dataset, roles, run = prepared.dataset, prepared.roles, prepared.run
    pool = Pool(rows, roles, prepared.settings.seed)
    formulas = telling_formulas(prepared, findings, [words.column for words in prepared.vocabularies])
    formulas += summaries(dataset.linked, roles.related) if dataset.linked else []
    table = with_formulas(rows, formulas).select([*roles.candidates, *(one.name for one in formulas)])
    gaps = Gaps(pool, table, findings, dataset, run)
    groups = {(group.protected, group.label): group for group in roles.groups}
    named = prepared.references

    def split(one: Outcomes, row: GroupOutcome) -> GroupOutcome:
        if "raw" not in row.behind_in or one.reference is None:
            return row
        group, reference = (groups.get((one.protected, label)) for label in (row.group, one.reference))
        # Rules need rows of known group, and chances alone give too few or none.
        if group is None or reference is None or row.estimated_by == "regression":
            return row
        also = named[one.protected].also if one.protected in named else ()
        return row.model_copy(update=gaps.split(numbers[one.column], group, reference, also))

    # A streamed pass keeps the cores busy by itself.
    each = run.map if dataset.parts.in_memory else map
    with threadpool_limits(1, "blas"):  # The products are too small to share, and idle threads spin.
        return tuple(
            one.model_copy(update={"groups": tuple(each(partial(split, one), one.groups))})
            for one in compared
        )


def _has_a_gap(compared: Sequence[Outcomes]) -> bool:
    return any("raw" in row.behind_in for one in compared for row in one.groups)
