"""Scorecards as Prolog. Their predicates take three arguments, so none can clash with a column's."""

from collections.abc import Iterator, Sequence

from auditor.language.prolog import atom, listed
from auditor.language.rule import prolog_body
from auditor.record.scorecard import Scorecard

SCORE = (
    "score(Card, Row, Total) :- scorecard(Card, _, _), row(Row), "
    "aggregate_all(sum(Points), points(Card, Row, Points), Total)."
)


def clauses(number: int, card: Scorecard) -> list[str]:
    columns, groups = listed(atom(part.column) for part in card.head), listed(p.prolog for p in card.head)
    points = [
        f"points({number}, Row, {rule.points}) :- {prolog_body(rule.conditions)}." for rule in card.rules
    ]
    return [f"scorecard({number}, {columns}, {groups}).", *points]


def lines(cards: Sequence[Scorecard]) -> Iterator[str]:
    """The part of an exported program that holds the scorecards with rules."""
    for number, card in enumerate(cards, 1):
        if card.rules:
            yield from ["", f"% Scorecard {number}: AUC {card.auc:.2f}", *clauses(number, card)]
    if any(card.rules for card in cards):
        yield from ["", "% A row's total on a scorecard. The higher it is, the likelier the group.", SCORE]
