"""Refits of a model, and whether one is as good and less uneven."""

import math
from collections.abc import Iterator, Sequence

from auditor.language.literal import as_text
from auditor.record.model import Alternative, AlternativeSearch, ModelAudit, Performance
from auditor.record.outcomes import FOUR_FIFTHS, Rate, under_four_fifths
from auditor.report.blocks import Box, Definitions, Folded, Span, TextTable, ViewBlock, paragraph
from auditor.report.context import Context
from auditor.report.figures import ratio_text, ratio_with_interval, with_interval
from auditor.report.names import group_name, group_of
from auditor.report.scatter import Mark, Point, Scale, Scatter, Stroke
from auditor.report.view import Section, answer
from auditor.wording import percent, series

_FAMILIES = {
    "drop": ("columns dropped", "They are held at one value."),
    "merge": ("values merged", "Those that a finding names become one, or numbers are capped at its cut."),
    "weights": ("more weight", "Rows are weighted so that label and group go together less."),
    "costs": ("a bonus", "In training, members get a bonus."),
    "irm": ("IRM", "Not your estimator: a logistic model, trained not to lean on the leading finding."),
    "challenger": ("a challenger", "A model that you entered, as it is."),
}
_OBJECTIONS = {
    "has seen the rows": "fitted on these rows, which flatter it",
    "reads protected": "reads a protected column",
    "loses too much": "loses too much {fit}",
    "no clear gain": "no clear gain",
    "could be luck": "among so many, its gain could be luck",
    "overshoots": "puts the reference behind",
    "harms others": "harms another group",
    "near the limit": "too near the {fit} limit",
    "less even": "less even than the choice",
    "not shortlisted": "another was more promising",
}
_CHARTED = 3
"""A model that loses more than so many times the allowed AUC would squeeze the others into a blot."""


def section(context: Context) -> Section | None:
    model = context.model
    if model is None or model.score is None:
        return None
    search, question = model.search, "Is there a model as good that is less uneven?"
    lines = [*_in_short(search, model), *_saved(search)] if search else []
    answers = [answer("alternatives", question, [*lines, *model.untried], leads=True)]
    if search is None:
        return Section("alternatives", "Alternatives", answers=answers)
    ranked = sorted(search.alternatives, key=lambda one: _standing(one, search), reverse=True)
    used = dict.fromkeys(one.family for one in ranked)
    blocks: list[ViewBlock] = [
        _table(search, [one for one in ranked if not one.screened]),
        Box(
            [*([] if search.amount else [_chart(search)]), Box([*map(paragraph, _method(search))])],
            "pictures",
        ),
        _groups(search),
        Definitions([(Span(_FAMILIES[one][0], "bold"), paragraph(_FAMILIES[one][1])) for one in used]),
    ]
    if screened := [one for one in ranked if one.screened]:
        blocks.append(Folded(f"{len(screened)} more, set aside after one fit", [_table(search, screened)]))
    if not search.cross_validated:
        blocks.append(Folded("On the validation rows", [_table(search, ranked, on_validation=True)]))
    leaders = {one.family: one for one in reversed(ranked) if not one.screened}.values()
    short = _table(search, [one for one in ranked if one in leaders or one.family == "challenger"])
    short = short.without(f"Change in {_fit(search)}", "Change in ratio", "Bad rate")
    return Section("alternatives", "Alternatives", blocks, answers, [short])


def _chosen(search: AlternativeSearch) -> Alternative | None:
    return None if search.chosen is None else search.alternatives[search.chosen]


def _fit(search: AlternativeSearch) -> str:
    return "R squared" if search.amount else "AUC"


def _ratio_name(search: AlternativeSearch) -> str:
    return "mean ratio" if search.amount else "impact ratio"


def _upright(search: AlternativeSearch, ratio: float) -> float:
    """The group's over the reference's, as the outcomes give it."""
    return 1 / max(ratio, 1e-9) if search.amount == "low" else ratio


def _ratio(search: AlternativeSearch, figures: Performance) -> Rate:
    low, high = sorted(_upright(search, end) for end in figures.impact_ratio.interval)
    return Rate(value=_upright(search, figures.impact_ratio.value), interval=(low, high))


def _gain(search: AlternativeSearch, change: Rate) -> str:
    """None is shown where it is that of a ratio turned over."""
    return with_interval(change) if any(change.interval) and search.amount != "low" else ""


def in_one_clause(search: AlternativeSearch, whose: str) -> str:
    """``whose`` names the group, unless the sentence is about it already."""
    best = _chosen(search)
    if best and search.conclusion == "recommended":
        loss = -best.test.auc_change.value
        cost = f"for {loss:.3f} of {_fit(search)}" if round(loss, 3) > 0 else f"at no cost in {_fit(search)}"
        reached = ratio_text(_ratio(search, best.test).value)
        return f"an alternative reaches {reached}{whose} {cost}{_still_under(search, best)}"
    if _is_open(search):
        return "the search for an alternative is inconclusive"
    if search.detectable_gain is not None:
        return f"no alternative that was tried gains as much as {_upwards(search.detectable_gain)}{whose}"
    return f"each alternative that was tried loses too much {_fit(search)}, or harms another group"


def _is_open(search: AlternativeSearch) -> bool:
    """Format 2 did not measure which gain it could have missed."""
    return search.conclusion == "inconclusive" or not (search.cross_validated and search.alternatives)


def _still_under(search: AlternativeSearch, best: Alternative) -> str:
    is_under = not search.amount and under_four_fifths(best.test.impact_ratio.value)
    return ", still under four-fifths" if is_under else ""


def _upwards(gain: float) -> str:
    return f"{math.ceil(100 * gain) / 100:.2f}"


def _in_short(search: AlternativeSearch, model: ModelAudit) -> Iterator[str]:
    best, tried, loss = _chosen(search), len(search.alternatives), f"{search.max_loss:g} {_fit(search)}"
    seen = search.detectable_gain and _upwards(search.detectable_gain)
    if best and search.conclusion == "recommended":
        yield f"Yes, the best of {tried}: {best.name}. {_figures(search, best, model)}"
        yield from _cautions(search, best)
    elif not tried:
        yield "No alternative could be tried."
    elif _is_open(search):
        missed = f" A gain of up to {seen} within {loss} could have been missed." if seen else ""
        yield f"Inconclusive: none of {tried} is proved better, which does not show that none exists.{missed}"
        if best:
            why = f" Against it: {_objection(best, search)}." if best.objection else ""
            yield f"The most promising is {best.name}.{why} {_figures(search, best, model)}"
    elif search.conclusion == "no clear gain":
        yield f"None of {tried} gains within {loss}, and a gain of {seen} in the ratio would have been seen."
    elif search.conclusion == "harms others":
        yield f"None of {tried}: each that gains within {loss} leaves another group clearly worse off."
    else:
        yield f"None of {tried}: each clearly loses more than {loss}."


def _figures(search: AlternativeSearch, best: Alternative, model: ModelAudit) -> str:
    given = None if model.memorised else search.as_given
    before, after = given or search.baseline.test, best.test
    against = "your model" if given else "the unchanged refit" if search.as_given else "the reference model"
    its = "Its" if search.amount else f"With {percent(search.approval_rate)} approved, its"
    text = (
        f"{its} {_ratio_name(search)} for {group_of(search)} is {ratio_with_interval(_ratio(search, after))}"
        f"{_still_under(search, best)}, against {ratio_text(_ratio(search, before).value)} for "
        f"{against}. {_fit(search)} changes by {after.auc_change.value:+.3f}"
    )
    if before.bad_rate is None or after.bad_rate is None:
        return f"{text}."
    return f"{text}, and the bad rate among the approved from {before.bad_rate:.1%} to {after.bad_rate:.1%}."


def _cautions(search: AlternativeSearch, best: Alternative) -> Iterator[str]:
    if search.passed_over:
        first = search.alternatives[search.passed_over[0]].name
        yield f"It is a reserve: the first choice, {first}, lost too much AUC on the test rows."
    reads = "reads the groups to train, but" if best.reads_protected_to_train else "reads"
    yield (
        f"It {reads} no protected column to predict. No other group is clearly worse off. Whether it is "
        "lawful is not judged here."
    )
    if best.favouring:
        proxy = "a proxy" if len(best.favouring) == 1 else "proxies"
        yield f"Caution: it gains partly by using {series(best.favouring)}, {proxy}, in the group's favour."


def _saved(search: AlternativeSearch) -> Iterator[str]:
    if search.saved:
        one = search.alternatives[search.saved.alternative]
        is_advised = one is _chosen(search) and search.conclusion == "recommended"
        what = f"{search.saved.file} holds no. {search.saved.alternative + 1}, {one.name}"
        what += "" if is_advised else " (not recommended)"
        if one.family == "challenger":
            yield f"{what}, as you gave it."
        elif one.cutoff is None:
            yield f"{what}, fitted on all rows."
        else:
            yield f"{what}, fitted on all rows. It approves from a score of {one.cutoff:.4g}."


def _method(search: AlternativeSearch) -> list[str]:
    if search.cross_validated:
        how = f"The figures are from {search.test_rows:,} rows."
        if search.training_rows:
            how += " Each refit learnt from half of them and scored the other half, both ways round."
    else:
        how = (
            f"Each model was fitted on {search.training_rows:,} rows. The choice and the notes are from "
            f"{search.validation_rows:,} validation rows, the figures from {search.test_rows:,} test rows."
        )
    if not search.amount:
        how += (
            f" Every model approves its best {percent(search.approval_rate)}. The bad rate is the share of "
            "unfavourable labels among the approved."
        )
    return [
        f"{how} Ranges in brackets are 95% intervals.",
        f"A model may lose {search.max_loss:g} {_fit(search)}. It must gain beyond chance, allowing for the "
        "number that were tried, and worsen no other group's ratio. Of those, the one whose worst ratio is "
        "best is chosen.",
        "With weights or a bonus the scores still rank rows, but are no longer calibrated. Calibrate such a "
        "model again before it sets prices.",
    ]


def _standing(one: Alternative, search: AlternativeSearch) -> tuple[bool, bool, float]:
    change = one.test.auc_change.value
    is_within = -change <= search.max_loss
    return one is _chosen(search), is_within, one.test.ratio_change.value if is_within else change


def _table(
    search: AlternativeSearch, shown: Sequence[Alternative], *, on_validation: bool = False
) -> TextTable:
    """The chosen one first, then what it is compared with, then the others."""

    def row(name: str, figures: Performance, remarks: Sequence[str] = ()) -> list[str]:
        return [
            name,
            f"{figures.auc.value:.3f}",
            with_interval(figures.auc_change, 3) if any(figures.auc_change.interval) else "",
            ratio_with_interval(_ratio(search, figures)),
            _gain(search, figures.ratio_change),
            "" if figures.bad_rate is None else f"{figures.bad_rate:.1%}",
            "; ".join(remarks),
        ]

    def figures(one: Alternative) -> Performance:
        return one.validation if on_validation else one.test

    best, rows = _chosen(search), []
    for one in shown:
        name = f"Recommended: {one.name}" if one is best and search.conclusion == "recommended" else one.name
        rows.append(
            row(f"{search.alternatives.index(one) + 1}. {name}", figures(one), [*_remarks(one, search)])
        )
    title = f"Alternatives for {group_of(search)} against {as_text(search.reference)}"
    notes = [one.merged for one in shown if one.merged and len(one.columns) == 1 and not on_validation]
    if shown and shown[0].screened:
        title += f", on {search.validation_rows:,} of the rows"
    else:
        given = [row("your model", search.as_given)] if search.as_given and not on_validation else []
        at = int(best in shown)
        rows[at:at] = [*given, row(search.baseline.name, figures(search.baseline))]
    fit, ratio = _fit(search), _ratio_name(search).capitalize()
    header = ["Model", fit, f"Change in {fit}", ratio, "Change in ratio", "Bad rate", "Notes"]
    return TextTable(title, header, "lrrrrrl", rows, notes).without_empty_columns()


def _objection(one: Alternative, search: AlternativeSearch) -> str:
    return _OBJECTIONS[one.objection].format(fit=_fit(search)) if one.objection else ""


def _remarks(one: Alternative, search: AlternativeSearch) -> Iterator[str]:
    if one is _chosen(search) and search.conclusion != "recommended":
        yield "the most promising"
    if one.objection:
        yield _objection(one, search)
    elif any(one is search.alternatives[at] for at in search.passed_over):
        yield "lost too much AUC on the test rows"
    if one.reads_protected_to_train:
        yield "trains on groups"
    if one.favouring:
        yield f"favours by {series(one.favouring)}"


def _groups(search: AlternativeSearch) -> TextTable:
    def shares(before: float | None, after: float | None) -> str:
        return "" if before is None or after is None else f"{before:.1%} to {after:.1%}"

    changes = {(one.protected, one.group): one for one in search.changes}
    approvals = {(one.protected, one.group): one for one in search.approvals}
    references = {(one.protected, one.reference) for one in search.changes}
    rows = []
    for key in dict.fromkeys([*approvals, *changes]):
        rates, change = approvals.get(key), changes.get(key)
        both = (change.before, change.after) if change else ()
        ratios = " to ".join(ratio_text(_upright(search, ratio)) for ratio in both)
        rows.append(
            [
                group_name(*key),
                shares(rates.before, rates.after) if rates else "",
                shares(rates.bad_before, rates.bad_after) if rates else "",
                "reference" if key in references else ratios,
                _gain(search, change.change) if change else "",
                "clearly" if change and change.worse_off else "",
            ]
        )
    ratio = _ratio_name(search).capitalize()
    header = ["Group", "Approved", "Bad rate", ratio, "Change in ratio", "Worse off"]
    note = "At one approval rate, the places that a group gains are given up by others, mostly its reference."
    title = f"Each group, before and with no. {(search.chosen or 0) + 1}"
    return TextTable(title, header, "lrrrrl", rows, [] if search.amount else [note]).without_empty_columns()


def _chart(search: AlternativeSearch) -> Scatter:
    best, loss, baseline = _chosen(search), search.max_loss, search.baseline.test
    start = baseline.impact_ratio.value - baseline.ratio_change.value

    def place(one: Alternative) -> Point:
        """By its changes, which are comparable whichever rows it was measured on."""
        return start + one.test.ratio_change.value, one.test.auc_change.value

    near = [
        one for one in search.alternatives if one is best or -place(one)[1] <= _CHARTED * max(loss, 0.005)
    ]
    models = (search.baseline, *near)
    ratios = [*(place(one)[0] for one in models), *(best.test.impact_ratio.interval if best else ())]
    x = Scale.around("Impact ratio", ratios)
    y = Scale.around("Change in AUC", [-loss, *(place(one)[1] for one in models)])
    marks = [Mark(place(one), one.family, one.name) for one in models]
    strokes = [Stroke([(x.low, -loss), (x.high, -loss)])]
    strokes += [
        Stroke([place(one) for one in models if one.family == family], "stem")
        for family in ("weights", "costs")
    ]
    legend = {"baseline": "unchanged"} | {str(one.family): _FAMILIES[one.family][0] for one in near}
    caption = f"Each mark is a model. Above the level line it loses at most {loss:g} AUC."
    if best:
        label = "recommended" if search.conclusion == "recommended" else "most promising"
        marks.append(Mark(place(best), "ring", best.name, label))
        strokes.append(Stroke([(end, place(best)[1]) for end in best.test.impact_ratio.interval], "range"))
        caption += " The bar is the interval of a ratio."
    if x.low < FOUR_FIFTHS < x.high:
        strokes.append(Stroke([(FOUR_FIFTHS, y.low), (FOUR_FIFTHS, y.high)]))
        caption += " The upright line is four-fifths."
    if far := len(search.alternatives) - len(near):
        caption += f" Not shown: {far} that {'loses' if far == 1 else 'lose'} far more."
    return Scatter("Accuracy against impact ratio", x, y, marks, strokes, legend, caption)
