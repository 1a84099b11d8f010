"""Findings and scorecards, and optionally the cells that they read, as a program that swipl loads."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from auditor.language.prolog import atom, is_predicate, listed, term
from auditor.language.rule import prolog_body
from auditor.logic.prolog import bridge
from auditor.logic.prolog.bridge import Facts, Wanted
from auditor.record.finding import Finding
from auditor.record.scorecard import Scorecard, rules_of
from auditor.table.table import Table
from auditor.wording import amount

_HEADER = """\
% Rules found by proxy-auditor. Each clause infers a protected group from other columns of a row.
% A column is a predicate name(Row, Value) and row/1 lists the rows; a missing cell has no fact.
:- encoding(utf8).
:- style_check(-discontiguous).
"""
_LINKS = "% link(From, Step, To) leads to a row of a related table. No two rows of any tables share a number."
SCORE = (
    "score(Card, Row, Total) :- scorecard(Card, _, _), row(Row), "
    "aggregate_all(sum(Points), points(Card, Row, Points), Total)."
)


def program(findings: Sequence[Finding], table: Table | None = None, cards: Sequence[Scorecard] = ()) -> str:
    rules = [finding.rule for finding in findings] + [rule for card in cards for rule in rules_of(card)]
    columns = sorted({name for rule in rules for name in rule.facts})
    related = Wanted.by(rules)
    lines = [_HEADER]
    predicates = (f"{term(c)}/2" if is_predicate(c) else "cell/3" for c in (*columns, *related.columns))
    inputs = ["row/1", *dict.fromkeys(predicates)]
    if related.paths:
        lines.append(_LINKS)
        inputs.append("link/3")
    # Multifile, so that facts can come from a file that is loaded before or after this one.
    lines += [f":- {kind}([{', '.join(inputs)}])." for kind in ("dynamic", "multifile")]
    heads = [finding.rule.head for finding in findings]
    protected = dict.fromkeys(head.protected for head in heads if len(head.parts) == 1)
    # Declared first, or a column named like a built-in that may be redefined would be refused.
    lines += [f":- dynamic({term(name)}/2)." for name in protected if is_predicate(name)]
    for number, finding in enumerate(findings, 1):
        figures = ", ".join(
            f"{name.upper()} {amount(getattr(finding, name))}" for name in ("tp", "fp", "fn", "tn")
        )
        lines += [
            "",
            f"% Finding {number}, {finding.verdict or 'no verdict'}: {figures}",
            finding.rule.prolog,
        ]
    lines += _scorecard_lines(cards)
    conditions = [condition for rule in rules for condition in rule.conditions]
    for library in sorted({name for c in conditions for name in c.kind.libraries(c)}):
        lines.append(Path(bridge.source(library)).read_text("utf-8").partition("*/\n")[2].rstrip())
    if table is not None:
        lines += ["", *_facts(bridge.with_written(table, rules).select(columns), related)]
    return "\n".join(lines) + "\n"


def _facts(table: Table, related: Wanted) -> Iterator[str]:
    yield f"row(Row) :- between(0, {table.rows - 1}, Row)."
    facts = Facts.of(table, related)
    for name, first, values, codes in facts.cells:
        start, middle = (atom(name), "") if is_predicate(name) else ("cell", f"{term(name)}, ")
        terms = [term(value) for value in values]
        yield from (
            f"{start}({row}, {middle}{terms[code]})."
            for row, code in enumerate(codes, first)
            if code < len(terms)
        )
    for step, _, sources, targets in facts.links:
        yield from (f"link({a}, {term(step)}, {b})." for a, b in zip(sources, targets, strict=True))


def scorecard_clauses(number: int, card: Scorecard) -> list[str]:
    """Their predicates take three arguments, so none can clash with a column's."""
    columns, groups = listed(atom(part.column) for part in card.head), listed(p.prolog for p in card.head)
    points = [
        f"points({number}, Row, {rule.points}) :- {prolog_body(rule.conditions)}." for rule in card.rules
    ]
    return [f"scorecard({number}, {columns}, {groups}).", *points]


def _scorecard_lines(cards: Sequence[Scorecard]) -> Iterator[str]:
    """The part of an exported program that holds the scorecards with rules."""
    for number, card in enumerate(cards, 1):
        if card.rules:
            yield from ["", f"% Scorecard {number}: AUC {card.auc:.2f}", *scorecard_clauses(number, card)]
    if any(card.rules for card in cards):
        yield from ["", "% A row's total on a scorecard. The higher it is, the likelier the group.", SCORE]
