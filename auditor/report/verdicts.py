"""How to read a finding and its verdict, under the audit's own thresholds."""

from collections.abc import Iterator

from auditor.evidence.rivals import RAISE
from auditor.evidence.verdicts import GIVEAWAY_RECALL, GIVEAWAY_ROWS, Grade, least_strength
from auditor.report.blocks import Block, Definitions, Span, bold, paragraph
from auditor.report.context import Context
from auditor.report.figures import limit
from auditor.settings import Thresholds


def how_to_read(context: Context) -> Iterator[Block]:
    limits, weight = context.thresholds, context.settings.weight
    strength: list[str | Span] = [
        bold("strength"),
        " says how many times as often members of the group match it as others do, whatever the size of the "
        "group; it is infinite when no other row matches. Its ",
    ]
    yield paragraph(
        "A rule picks out rows by their other columns. Its ",
        *(strength if context.by_strength else ()),
        bold("precision"),
        " is the share of those rows that are in the group, to be compared with the ",
        bold("base rate"),
        ", the group\N{RIGHT SINGLE QUOTATION MARK}s share of all rows. Its ",
        bold("recall"),
        " is the share of the group that it picks out. On the scale beside each rule, from 0 to 100%, the "
        "tick is the base rate, the dot is the precision and the band is its 95% interval. Ranges in "
        "brackets are such intervals too.",
        f" All counts are sums of the weights in {weight}." if weight else "",
    )
    meanings = _by_strength(limits) if context.by_strength else _meanings(limits)
    yield Definitions([(Span(name, "verdict"), paragraph(x)) for name, x in meanings.items()], "verdicts")
    if context.by_strength:
        yield paragraph("The first four are ", bold("confirmed"), f". {_also_asked(context)}", look="note")
    elif not limits.paper:
        yield paragraph(
            "These three verdicts are ",
            bold("confirmed"),
            f". Each also needs recall above {limit(limits.min_recall)}, precision more than "
            f"{limit(limits.min_gain)} of the way from the base rate to 100% (its gain), and a p-value below "
            f"{limits.alpha:g}, which means that chance is an unlikely explanation.",
            look="note",
        )


def _by_strength(limits: Thresholds) -> dict[str, str]:
    strong, broad = f"{limits.min_strength:g}", f"recall above {limit(limits.min_recall)}"
    weak = least_strength(Grade.WEAK, limits)
    meanings = {
        "proxy": f"Strength above {strong}, {broad}, precision above {limit(limits.min_precision)}, and "
        f"right about more than {limit(limits.min_coverage)} of all rows (its coverage).",
        "narrow": "The same, but about fewer rows, as rules for a small group must be.",
        "concentrated": "That strength and recall at a lower precision, as is usual for a small group.",
        "giveaway": f"One column gives a few members away: strength above "
        f"{least_strength(Grade.GIVEAWAY, limits):g}, for over {limit(GIVEAWAY_RECALL)} of the group and at "
        f"least {GIVEAWAY_ROWS} rows.",
        "weak": f"Real, but under the bar: {broad}, and a strength from {weak:g} to {strong}.",
        "unconfirmed": "The figures of a proxy, but chance could explain them.",
    }
    if weak == limits.min_strength:
        del meanings["weak"]
    return meanings


def _also_asked(context: Context) -> str:
    limits, unused = context.thresholds, context.standard.unused_figures
    text = (
        f"All but the last have a p-value below {limits.alpha:g}, so chance is an unlikely explanation. A "
        f"rule on several columns must be over {RAISE:g} times as strong as each simpler rule within it."
    )
    if "gain" not in unused:
        text += f" Precision must lie over {limit(limits.min_gain)} of the way from the base rate to 100%."
    if "lift" not in unused:
        text += f" An imprecise rule needs a precision of over {limits.min_lift:g} times the base rate."
    return text


def _meanings(limits: Thresholds) -> dict[str, str]:
    """Under --paper, and in an audit of format 1."""
    proxy = (
        f"Precision above {limit(limits.min_precision)}, and right about more than "
        f"{limit(limits.min_coverage)} of all rows (its coverage)."
    )
    if limits.paper:
        return {"proxy": f"{proxy} Recall above {limit(limits.min_recall)}. Chance was not tested."}
    return {
        "proxy": proxy,
        "narrow": "As precise, but about fewer rows, as rules for a small group must be.",
        "concentrated": f"Less precise, but the group is more than {limits.min_lift:g} times as common here "
        "as in the whole table (its lift).",
    }
