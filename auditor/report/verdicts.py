"""How to read a finding and its verdict, under the audit's own thresholds."""

from collections.abc import Iterator

from auditor.report.blocks import Block, Definitions, Span, bold, paragraph
from auditor.report.context import Context


def how_to_read(context: Context) -> Iterator[Block]:
    weight = context.settings.weight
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
    meanings = context.standard.meanings.items()
    yield Definitions([(Span(name, "verdict"), paragraph(text)) for name, text in meanings], "verdicts")
    yield paragraph(context.standard.also_asked, look="note")
