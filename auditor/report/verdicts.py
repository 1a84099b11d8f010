"""How to read a finding and its verdict, under the audit's own thresholds."""

from collections.abc import Iterator

from auditor.report.blocks import Block, Definitions, Span, bold, paragraph
from auditor.report.context import Context
from auditor.report.figures import limit
from auditor.settings import Thresholds


def how_to_read(context: Context) -> Iterator[Block]:
    limits, weight = context.thresholds, context.settings.weight
    yield paragraph(
        "A rule picks out rows by their other columns. Its ",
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
    meanings = [(Span(name, "verdict"), paragraph(text)) for name, text in _meanings(limits).items()]
    yield Definitions(meanings, "verdicts")
    if not limits.paper:
        yield paragraph(
            "These three verdicts are ",
            bold("confirmed"),
            f". Each also needs recall above {limit(limits.min_recall)}, precision more than "
            f"{limit(limits.min_gain)} of the way from the base rate to 100% (its gain), and a p-value below "
            f"{limits.alpha:g}, which means that chance is an unlikely explanation.",
            look="note",
        )


def _meanings(limits: Thresholds) -> dict[str, str]:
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
