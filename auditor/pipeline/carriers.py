"""The stage that finds, for each group that is behind, the rules that carry its gap."""

from collections.abc import Sequence

from auditor.language.formula import selected
from auditor.outcomes.kinds import Outcome
from auditor.outcomes.references import named_references
from auditor.pipeline.find import telling_formulas
from auditor.pipeline.prepare import Prepared
from auditor.record.finding import Findings
from auditor.record.outcomes import GroupOutcome, Outcomes
from auditor.search.summaries import summaries
from auditor.table.dataset import Dataset


def with_carriers(
    compared: Sequence[Outcomes],
    outcomes: Sequence[Outcome],
    prepared: Prepared,
    findings: Findings,
    scored: Dataset | None = None,
) -> tuple[Outcomes, ...]:
    """``scored`` is the rows that have a model's scores, where the outcomes are those."""
    if not any("raw" in row.behind_in for one in compared for row in one.groups):
        return tuple(compared)
    # Imported late, since scikit-learn is slow to load.
    from auditor.leakage.carriers import Gaps
    from auditor.learn.sample import Pool

    dataset, roles, run = scored or prepared.dataset, prepared.roles, prepared.run
    pool = Pool.of(dataset, roles, prepared.settings.seed, run)
    formulas = telling_formulas(prepared, findings, [words.column for words in prepared.vocabularies])
    formulas += summaries(dataset.linked, roles.related) if dataset.linked else []
    table = selected(pool.table, dict.fromkeys([*roles.candidates, *(one.name for one in formulas)]))
    gaps = Gaps(pool, table, findings, dataset, run)
    numbers = {outcome.column: outcome.numbers(pool.table) for outcome in outcomes}
    groups = {(group.protected, group.label): group for group in roles.groups}
    named = named_references(roles, prepared.settings.reference)

    def split(one: Outcomes, row: GroupOutcome) -> GroupOutcome:
        if "raw" not in row.behind_in or one.reference is None:
            return row
        group, reference = groups[one.protected, row.group], groups[one.protected, one.reference]
        also = named[one.protected].also if one.protected in named else ()
        return row.model_copy(update=gaps.split(numbers[one.column], group, reference, also))

    return tuple(
        one.model_copy(update={"groups": tuple(split(one, row) for row in one.groups)}) for one in compared
    )
