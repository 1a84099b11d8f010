"""Refits of a model, and whether one is as good and less uneven."""

from collections.abc import Iterator, Sequence

from auditor.language.literal import as_text
from auditor.record.model import Alternative, AlternativeSearch, Performance
from auditor.record.outcomes import FOUR_FIFTHS
from auditor.report.blocks import Block, Box, Definitions, Fold, Span, Table, paragraph
from auditor.report.context import Context
from auditor.report.names import group_name, some
from auditor.report.ratios import ratio_text
from auditor.report.scatter import Axis, Mark, Point, Scatter, Stroke
from auditor.report.sections.outcomes import with_interval
from auditor.report.view import Section, answer
from auditor.wording import percent, series

_FAMILIES = {
    "drop": "The columns are held at one value, together with those that can replace them.",
    "merge": "The values that a finding names become one, or numbers are capped at its cut.",
    "weights": "Rows are weighted until label and group are unrelated, at strength 1, and beyond.",
    "costs": "Approving a member earns a bonus in training, and approving the reference costs one.",
    "irm": "Not your estimator: a logistic model, with the leading findings as environments.",
}
_IN_SHORT = {
    "weights": ", a refit on reweighted rows",
    "costs": ", a refit with a bonus for approving the groups that are behind",
    "irm": ", which is not your estimator",
}
_OBJECTIONS = {
    "loses too much": "loses too much AUC",
    "no clear gain": "no clear gain",
    "harms others": "harms another group",
    "near the limit": "too near the AUC limit",
    "less even": "its lowest ratio is lower",
}
_NO_WINNER = {
    "none within the loss": "None stays within {loss} AUC.",
    "no clear gain": "None that stays within {loss} AUC raises the impact ratio beyond chance.",
    "harms others": (
        "Each that raises the impact ratio within {loss} AUC leaves another group clearly worse off."
    ),
}


def section(context: Context) -> Section | None:
    model = context.record.model
    if model is None or model.score is None:
        return None
    search, question = model.search, "Is there a model as good that is less uneven?"
    if search is None:
        return Section(
            "alternatives", "Alternatives", answers=[answer("alternatives", question, model.untried)]
        )
    answers = [answer("alternatives", question, [*_in_short(search), *model.untried])]
    used = dict.fromkeys(own.family for own in search.alternatives)
    blocks: list[Block] = [
        Box([Box([*map(paragraph, _method(search))]), _chart(search)], "pictures"),
        _table(search, search.alternatives),
        _changes(search),
        Definitions([(Span(family, "bold"), paragraph(_FAMILIES[family])) for family in used]),
        Fold("On the validation rows", [_table(search, search.alternatives, on_validation=True)]),
    ]
    short = _table(search, _best_of_each_family(search), brief=True)
    return Section("alternatives", "Alternatives", blocks, answers, [short])


def chosen(search: AlternativeSearch) -> Alternative | None:
    return None if search.chosen is None else search.alternatives[search.chosen]


def _in_short(search: AlternativeSearch) -> Iterator[str]:
    best, tried = chosen(search), len(search.alternatives)
    if best is None:
        why = _NO_WINNER[search.conclusion].format(loss=f"{search.max_loss:g}")
        yield f"None of {tried} is clearly better. {why}" if tried else "No alternative could be tried."
        return
    before, after = search.baseline.test, best.test
    figures = (
        f"On {search.test_rows:,} untouched rows, with {percent(search.approval_rate)} approved, the impact "
        f"ratio for {group_name(search.protected, search.group)} goes from "
        f"{ratio_text(before.impact_ratio.value)} to {with_interval(after.impact_ratio)}, and the AUC from "
        f"{before.auc.value:.3f} to {after.auc.value:.3f}."
    )
    if search.conclusion != "recommended":
        yield (
            f"None of {tried} is clearly better. The validation rows favoured {best.name}, but "
            f"{_why_not(search, best)}."
        )
        yield figures
        return
    yield f"Yes, the best of {tried}: {best.name}{_IN_SHORT.get(best.family, '')}. {figures}"
    if search.passed_over:
        first = search.alternatives[search.passed_over[0]].name
        yield f"It is a reserve: the first choice, {first}, lost too much AUC on those rows."
    training = (
        "It reads the groups to train" if best.reads_protected_to_train else "It needs no group to train"
    )
    needs = f"{training}, and no protected column to predict. No other group is clearly worse off."
    law = "Whether it is lawful is not judged here."
    if best.favouring:
        yield needs
        proxy = "a proxy" if len(best.favouring) == 1 else "proxies"
        used = series(best.favouring)
        yield f"Caution: it gains partly by using {used}, {proxy}, in the group's favour. {law}"
    else:
        yield f"{needs} {law}"


def _why_not(search: AlternativeSearch, best: Alternative) -> str:
    if harmed := [group_name(own.protected, own.group) for own in search.changes if own.worse_off]:
        return f"on the test rows it leaves {some(harmed, 2)} worse off"
    if -best.test.auc_change.value > search.max_loss:
        return f"on the test rows it loses more than {search.max_loss:g} AUC"
    return "its gain is not clear on the test rows"


def _method(search: AlternativeSearch) -> list[str]:
    return [
        f"Each model was fitted on {search.training_rows:,} training rows. One was chosen on "
        f"{search.validation_rows:,} validation rows. The figures here are from {search.test_rows:,} test "
        "rows, which can only veto that choice. Every model approves its best "
        f"{percent(search.approval_rate)}.",
        f"Of the models that lose at most {search.max_loss:g} AUC, with a margin for luck, and lower no "
        "group's impact ratio beyond chance, the choice is that whose lowest ratio, over all groups that "
        "were behind, is highest. It is recommended only if the test rows agree. A model picked from this "
        "table instead has had no such test. The notes say what spoke against it on the validation rows.",
        "No alternative reads a protected column to predict. All were chosen with the groups in view, and "
        "the table says which also read them to train. Ranges in brackets are 95% intervals; they cover "
        "the draw of the test rows, not that of the training rows.",
        "Under weights or costs the scores still rank rows, but are no longer chances. Calibrate such a "
        "model again before it sets prices.",
    ]


def _best_of_each_family(search: AlternativeSearch) -> list[Alternative]:
    def standing(own: Alternative) -> tuple[bool, float]:
        change = own.validation.auc_change.value
        within = -change <= search.max_loss
        return own is chosen(search), own.validation.impact_ratio.value if within else change

    return list({own.family: own for own in sorted(search.alternatives, key=standing)}.values())


def _table(
    search: AlternativeSearch,
    shown: Sequence[Alternative],
    *,
    on_validation: bool = False,
    brief: bool = False,
) -> Table:
    def row(name: str, figures: Performance, remarks: Sequence[str], changed: bool = True) -> list[str]:
        return [
            name,
            f"{figures.auc.value:.3f}",
            with_interval(figures.auc_change, 3) if changed else "",
            with_interval(figures.impact_ratio),
            with_interval(figures.ratio_change) if changed else "",
            "; ".join(remarks),
        ]

    rows = []
    if search.as_given and not on_validation and not brief:
        rows.append(row("your model as given", search.as_given, ["may have been fitted on these rows"]))
    for own in (search.baseline, *(own for own in search.alternatives if own in shown)):
        figures = own.validation if on_validation else own.test
        rows.append(row(own.name, figures, list(_remarks(own, search)), own is not search.baseline))
    group = f"{group_name(search.protected, search.group)} against {as_text(search.reference)}"
    part = "validation" if on_validation else "test"
    title = f"{'The best of each kind' if brief else 'Alternatives'} for {group}, on the {part} rows"
    header = ["Model", "AUC", "Change in AUC", "Impact ratio", "Change in ratio", "Notes"]
    merged = [own.merged for own in shown if own.merged and len(own.columns) == 1 and not on_validation]
    table = Table(title, header, "lrrrrl", rows, merged).without_empty_columns()
    return table.without("Change in AUC", "Change in ratio") if brief else table


def _remarks(own: Alternative, search: AlternativeSearch) -> Iterator[str]:
    if own is chosen(search):
        yield "recommended" if search.conclusion == "recommended" else "chosen, not confirmed"
    if own.objection:
        yield _OBJECTIONS[own.objection]
    elif any(own is search.alternatives[at] for at in search.passed_over):
        yield "lost too much AUC on the test rows"
    if own.reads_protected_to_train:
        yield "trains on groups"
    if own.favouring:
        yield f"favours by {series(own.favouring)}"


def _changes(search: AlternativeSearch) -> Table:
    rows = [
        [
            group_name(own.protected, own.group),
            as_text(own.reference),
            ratio_text(own.before),
            ratio_text(own.after),
            with_interval(own.change),
            "clearly" if own.worse_off else "",
        ]
        for own in search.changes
    ]
    header = ["Group", "Reference", "Before", "After", "Change", "Worse off"]
    title = "Each group's impact ratio under the chosen model, on the test rows"
    notes = [
        "At one approval rate, the places that a group gains are given up by others, mostly its reference."
    ]
    return Table(title, header, "llrrrl", rows, notes).without_empty_columns()


def _chart(search: AlternativeSearch) -> Scatter:
    def place(own: Alternative) -> Point:
        return own.test.impact_ratio.value, own.test.auc.value

    models, best = (search.baseline, *search.alternatives), chosen(search)
    loss = search.max_loss
    least = search.baseline.test.auc.value - loss
    ratios = [*(place(own)[0] for own in models), *(best.test.impact_ratio.interval if best else ())]
    x, y = (
        Axis.around("Impact ratio", ratios),
        Axis.around("AUC", [least, *(place(own)[1] for own in models)]),
    )
    marks = [Mark(place(own), own.family, own.name) for own in models]
    strokes = [Stroke([(x.low, least), (x.high, least)])]
    strokes += [
        Stroke([place(own) for own in models if own.family == family], "stem")
        for family in ("weights", "costs")
    ]
    legend: dict[str, str] = {
        own.family: "unchanged" if own is search.baseline else own.family for own in models
    }
    caption = f"Each mark is a model on the test rows. Above the level line it loses at most {loss:g} AUC."
    if best:
        marks.append(Mark(place(best), "ring", best.name))
        strokes.append(Stroke([(end, place(best)[1]) for end in best.test.impact_ratio.interval], "range"))
        caption += " The ring is the chosen one, with the interval of its ratio."
    if x.low < FOUR_FIFTHS < x.high:
        strokes.append(Stroke([(FOUR_FIFTHS, y.low), (FOUR_FIFTHS, y.high)]))
        caption += " The upright line is four-fifths."
    return Scatter("Accuracy against impact ratio", x, y, marks, strokes, legend, caption)
