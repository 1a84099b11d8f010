"""A task as the three files that Popper reads, with the table that translates its names back."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from auditor.evidence.space import Space
from auditor.evidence.verdicts import Criteria, Grade
from auditor.language.condition import Condition
from auditor.language.group import Group
from auditor.language.literal import literal, quote
from auditor.language.prolog import RESERVED
from auditor.logic.linked import LinkedSample, conditions_on
from auditor.logic.sample import TaskSample
from auditor.logic.task import LT, Constants, Names, Operator, Relation, ground, named, relations, slug, spell
from auditor.settings import Settings
from auditor.table.column import Kind, Value

# Besides RESERVED: what Popper defines or calls beside the task, and built-ins that start with p.
_TAKEN = """
    append assert assertz body_pred call_firstn call_nth covers_any covers_at_least_k_pos current_predicate
    ex_index find_neg_covered find_neg_firstn find_pos_covered get_pos head_pred holds neg neg_covered
    neg_fact neg_index neg_uncovered non_functional number once pairs_keys pairs_values permutation pos
    pos_covered pos_index pos_succeeds_k predsort print print_message prog1 prog2 prog1_covers prog2_covers
    prolog prompt prompt1 prop protocol put redundant_clause redundant_literal retract retractall
    assert_neg_aux assert_pos_aux sat subset subsumes subsumes2 term_string term_to_atom test_ex timeout type
""".split()  # noqa: SIM905
_CUTS = 16
_LEAST_EXAMPLES = 40
"""A clause must pay for its literals with examples, so the members of a tiny group are repeated."""
_MOST_REPEATS = 20
_WORDS = {"=": "is", "<": "below", ">": "above", "missing": "is_missing"}


@dataclass(frozen=True)
class Cell:
    column: str


@dataclass(frozen=True)
class NoCell:
    column: str


@dataclass(frozen=True)
class Point:
    value: Value


@dataclass(frozen=True)
class Follow:
    step: str


Meaning = Cell | NoCell | Point | Operator | Group | Follow | Condition


@dataclass
class Program:
    """One Popper task. ``group`` is None in the paper's encoding, whose one task is about all groups."""

    sample: TaskSample
    group: Group | None
    name: str = ""
    meanings: dict[str, Meaning] = field(default_factory=dict)
    constants: Constants = field(default_factory=Constants)
    bias: list[str] = field(default_factory=list)
    facts: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    negatives: list[str] = field(default_factory=list)
    """What the functional test implies, for Popper 5, which has none."""
    test: list[str] = field(default_factory=list)
    names: Names = field(default_factory=lambda: Names([*RESERVED, *_TAKEN]))

    def files(self, functional_test: bool = True) -> dict[str, str]:
        test, negatives = (self.test, []) if functional_test else ([], self.negatives)
        parts = {"bias.pl": self.bias, "bk.pl": self.facts + test, "exs.pl": self.examples + negatives}
        return {name: "".join(f"{line}\n" for line in lines) for name, lines in parts.items()}

    def glossary(self) -> dict[str, dict[str, str]]:
        """What each generated name stands for, in the words of rule text."""
        predicates = {self.name: str(self.group or self.sample.target.name)}
        predicates |= {name: _gloss(meaning) for name, meaning in self.meanings.items()}
        constants = {name: literal(value) for name, value in self.constants.values.items()}
        return {"predicates": predicates, "constants": constants}

    def head(self, wish: str, types: list[str], variables: int, literals: int) -> None:
        self.name = self.names.give("head", wish)
        self.bias += [
            f"max_vars({variables}).",
            f"max_body({literals}).",
            "% A rule is about one row.",
            ":- clause(C), #count{V : var_type(C,V,row)} != 1.",
            "% A value that is only looked up says nothing.",
            ":- clause_var(C,V), not head_var(C,V),",
            "   #count{P,Vs : body_literal(C,P,_,Vs), var_member(V,Vs)} = 1.",
            f"head_pred({self.name},{len(types)}).",
            _type(self.name, types),
        ]

    def predicate(
        self, wish: str, meaning: Meaning, types: list[str], facts: Iterable[Iterable[object]]
    ) -> None:
        """Popper cannot take a predicate without facts, so that is left out."""
        arguments = [",".join(map(str, fact)) for fact in facts]
        if arguments:
            name = self.names.give((meaning, *types), wish)
            self.meanings[name] = meaning
            self.bias += [f"body_pred({name},{len(types)}).", _type(name, types)]
            self.facts += [f"{name}({text})." for text in arguments]

    def column(self, wish: str, relation: Relation, sort: str) -> None:
        cells = list(enumerate(relation.cells))
        known = [(row, self.constants.of(relation.kind, cell)) for row, cell in cells if cell is not None]
        self.predicate(wish, Cell(relation.column), ["row", sort], known)
        missing = [(row,) for row, cell in cells if cell is None]
        self.predicate(f"missing_{slug(relation.column)}", NoCell(relation.column), ["row"], missing)

    def point(self, prefix: str, kind: Kind, value: Value, sort: str) -> None:
        self.predicate(prefix + spell(value), Point(value), [sort], [(self.constants.of(kind, value),)])

    def operator(
        self, wish: str, operator: Operator, kind: Kind, sort: str, facts: list[tuple[Value, ...]]
    ) -> None:
        spelt = ([self.constants.of(kind, value) for value in fact] for fact in facts)
        self.predicate(wish, operator, [sort] * operator.arity, spelt)

    def add_examples(self, group: int, settings: Settings) -> None:
        members = self.sample.labels == group
        repeats = _repeats(self.sample, group, settings)
        for sign, side in (("pos", members), ("neg", ~members)):
            rows = np.flatnonzero(side)
            times = np.diff(np.append(0, repeats[rows].cumsum().round())).astype(int)
            self.examples += [f"{sign}({self.name}({row}))." for row in rows.repeat(times)]


def flat_programs(sample: TaskSample, space: Space, settings: Settings) -> list[Program]:
    if settings.ilp_encoding == "paper":
        return [_paper(sample, space, settings)] if sample.groups else []
    return [_one_group(sample, group, space, settings) for group in sample.groups]


def _paper(sample: TaskSample, space: Space, settings: Settings) -> Program:
    program, groups = Program(sample, None), sample.target.groups
    program.head(slug(sample.target.name), ["row", "group"], variables=5, literals=6)
    columns = relations(sample, sample.groups[0], space, settings, settings.max_columns, None)
    for relation in columns:
        program.column(f"p{slug(relation.column)}", relation, relation.kind)
    # Two combinations can share a label, so a group's constant is not looked up by its text.
    names = Names()
    labels = {at: names.give(at, spell(groups[at].label)) for at in sample.groups}
    for at, label in labels.items():
        program.predicate(f"p{label}", groups[at], ["group"], [(label,)])
    for kind in dict.fromkeys(relation.kind for relation in columns):
        alike = [relation for relation in columns if relation.kind == kind]
        values = sorted({value for relation in alike for value in relation.points})
        for value in values:
            program.point("p", kind, value, kind)
        for operator in filter(alike[0].takes, named(settings.operator)):
            wish = operator.name if operator.name in ("lt", "sum") else f"op_{operator.name}"
            wish += "_date" if kind == "date" else ""
            program.operator(wish, operator, kind, kind, ground(operator, values))
    for row, group in enumerate(sample.labels.tolist()):
        program.examples.append(f"pos({program.name}({row},{labels[group]})).")
        program.negatives += [f"neg({program.name}({row},{x}))." for at, x in labels.items() if at != group]
    # In bk.pl this also switches off the pruning of Popper 4.4 that crashes without negative examples.
    name = program.name
    program.test.append(f"non_functional({name}(Row,Own)) :- {name}(Row,Other), Other \\== Own.")
    return program


def _one_group(sample: TaskSample, group: int, space: Space, settings: Settings) -> Program:
    head, operators = sample.target.groups[group], named(settings.operator)
    program = Program(sample, head)
    variables = max(3, settings.max_columns + 1, *(operator.arity + 1 for operator in operators))
    literals = max(3, 2 * settings.max_columns)
    program.head(f"in_{slug(head.protected)}_{spell(head.label)}", ["row"], variables, literals)
    sorts = Names(["row"])
    for relation in relations(sample, group, space, settings, 2, _CUTS):
        sort = sorts.give(relation.column, slug(relation.column) or "column")
        usable = list(filter(relation.takes, operators))
        points = {*relation.points, *(relation.cuts if usable else ())}
        program.column(f"has_{sort}", relation, sort)
        for value in sorted(points):
            program.point(f"{sort}_is_", relation.kind, value, sort)
        for operator in usable:
            facts = ground(operator, relation.values, points)
            wish = f"lt_{sort}" if operator is LT else f"{operator.name}_of_{sort}"
            program.operator(wish, operator, relation.kind, sort, facts)
    program.add_examples(group, settings)
    return program


def _repeats(sample: TaskSample, group: int, settings: Settings) -> np.ndarray:
    """How often to state each example.

    Popper minimises errors. When a negative costs p / (1 - p) positives, a clause pays off from precision p.
    """
    members = sample.labels == group
    precision = Criteria.of(settings).least_precision(Grade.STRONG, sample.base_rate(group))
    cost = np.clip(precision / max(1 - precision, 1e-9), 1 / _MOST_REPEATS, _MOST_REPEATS)
    repeats = sample.weights * np.where(members, 1, cost)
    drawn = np.bincount(sample.target.labels(sample.seen), minlength=group + 1)[group]
    least = max(drawn, _LEAST_EXAMPLES) / repeats[members].sum()
    repeats *= max(least, (~members).sum() / repeats[~members].sum())
    # Beside a very rare group, the negatives would otherwise run into millions.
    repeats[~members] *= min(1, _MOST_REPEATS * max(sample.seen.rows, 200) / repeats[~members].sum())
    return np.asarray(repeats)


def _gloss(meaning: Meaning) -> str:
    match meaning:
        case Cell(column):
            return f"column {quote(column)}"
        case NoCell(column):
            return f"{quote(column)} is missing"
        case Point(value):
            return f"= {literal(value)}"
        case Operator(name):
            return f"operator {name}"
        case Follow(step):
            return f"link to {quote(step)}"
    return str(meaning)


def _type(name: str, types: list[str]) -> str:
    return f"type({name},({','.join(types)}{',' if len(types) == 1 else ''}))."


def linked_program(sample: LinkedSample, group: int, space: Space, settings: Settings) -> Program:
    """A condition is one literal here. At three each, a clause would be too long for Popper to reach."""
    head, steps = sample.target.groups[group], sample.path.steps
    program, names = Program(sample, head), Names(["row"])
    sorts = ["row", *(names.give(step, slug(step.table) or "table") for step in steps)]
    wish = f"in_{slug(head.protected)}_{spell(head.label)}_by_{slug(sample.path.name)}"
    program.head(wish, ["row"], len(sorts), len(steps) + settings.max_columns)
    program.bias.append("% A clause is about related rows, and one of each table.")
    program.bias.append(f":- clause(C), #count{{V : var_type(C,V,{sorts[1]})}} = 0.")
    program.bias += [f":- clause(C), #count{{V : var_type(C,V,{sort})}} > 1." for sort in sorts[1:]]
    for depth, step in enumerate(steps, 1):
        pairs = zip(*sample.hanging.links[step], strict=True)
        program.predicate(f"to_{sorts[depth]}", Follow(step.name), sorts[depth - 1 : depth + 1], pairs)
    for relation in sample.relations(group, space, settings):
        depth = sample.depth(relation.column)
        for condition in conditions_on(relation):
            holds = condition.mask(sample.table(depth))
            wish = "_".join([slug(relation.column), _WORDS[condition.op], *map(spell, condition.values)])
            rows = np.flatnonzero(holds)[:, None] + relation.first_row
            program.predicate(wish, condition, [sorts[depth]], () if holds.all() else rows)
    program.add_examples(group, settings)
    return program
