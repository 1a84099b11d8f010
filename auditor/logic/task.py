"""What both engines learn from: a sample's relations and operators, under names that both can read."""

import inspect
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.evidence.counts import effective_rows
from auditor.evidence.space import Space
from auditor.evidence.verdicts import Criteria, Grade, least_strength
from auditor.language.literal import as_text, span
from auditor.language.rule import Rule
from auditor.logic.sample import TaskSample
from auditor.settings import Settings, Thresholds
from auditor.table.column import Column, Kind, Mask, Value, to_value

_MOST_FACTS = 2_000_000
FEW_HITS = 3
"""The fewest examples that suggest a giveaway. The whole table then has to supply its ten rows."""
_LONGEST = 48
_LARGEST = 2**31 - 1


@dataclass(frozen=True)
class Operator:
    """A test on ``inputs`` numbers or, if it ``computes``, a function whose result is one more argument."""

    name: str
    function: Callable[..., Any]
    inputs: int
    computes: bool = False

    @property
    def arity(self) -> int:
        return self.inputs + self.computes

    def fact(self, inputs: tuple[Value, ...]) -> tuple[Value, ...] | None:
        """The arguments of the fact for these inputs. Arithmetic that is undefined gives none."""
        try:
            result = self.function(*inputs)
        except (ArithmeticError, ValueError):
            return None
        except Exception as error:
            raise InputError(f"The operator {self.name!r} failed on {inputs}: {error!r}.") from error
        if not self.computes:
            return inputs if result else None
        return None if result is None or result != result else (*inputs, to_value(result))

    def holds(self, arguments: tuple[Value, ...]) -> bool:
        return self.fact(arguments[: self.inputs]) == arguments


LT = Operator("lt", lambda left, right: left < right, 2)
_BUILT_IN = {"lt": LT, "sum": Operator("sum", lambda left, right: left + right, 2, computes=True)}
_operators = dict(_BUILT_IN)


def add_operator(name: str, function: Callable[..., Any], *, computes: bool = False) -> None:
    """Make a relation on numbers available to ``operator=`` in this process.

    ``function`` takes one or two numbers and says whether the relation holds. With ``computes`` it
    returns a number instead, which becomes the relation's last argument, as in ``sum(1, 2, 3)``.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise InputError(f"An operator's name is a lower-case word such as 'divides', not {name!r}.")
    if name in (*_BUILT_IN, "none"):
        raise InputError(f"The operator {name!r} is built in. Choose another name.")
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise InputError(f"The operator {name!r} needs a Python function, such as a lambda.") from None
    inputs = sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
    if inputs not in (1, 2):
        raise InputError(f"The function of the operator {name!r} must take one or two numbers.")
    _operators[name] = Operator(name, function, inputs, computes)


def named(names: Iterable[str]) -> tuple[Operator, ...]:
    wanted = [name for name in dict.fromkeys(names) if name != "none"]
    for name in wanted:
        if name not in _operators:
            raise InputError(f"There is no operator {name!r}. Use {', '.join(_operators)} or none.")
    return tuple(_operators[name] for name in wanted)


@dataclass(frozen=True)
class Relation:
    """One column on the examples. ``cells`` has None where a cell is missing.

    A rule may ask whether a cell equals one of the ``points``, or compare it with one of the ``cuts``.
    """

    column: str
    kind: Kind
    cells: tuple[Value | None, ...]
    points: tuple[Value, ...]
    cuts: tuple[Value, ...]
    first_row: int = 0
    """A related table's rows are numbered after the main table's."""

    @property
    def values(self) -> list[Value]:
        """Every value that the task names for this column, in order."""
        return sorted({cell for cell in self.cells if cell is not None}.union(self.cuts))

    def takes(self, operator: Operator) -> bool:
        return self.kind == "number" or (self.kind == "date" and operator is LT)


@dataclass(frozen=True)
class Learned:
    """What one task gave. ``problem`` says why it did not finish, and quotes no cell."""

    rules: Sequence[Rule] = ()
    problem: str | None = None
    inexpressible: Sequence[str] = ()


def with_parts(rule: Rule) -> list[Rule]:
    """The rule and its parts on fewer columns, lest it be shown where a shorter one does as well."""
    parts = (
        tuple(condition for condition in rule.conditions if set(columns) >= set(condition.columns))
        for size in range(1, len(rule.columns))
        for columns in combinations(rule.columns, size)
    )
    return [*(Rule(conditions, rule.head) for conditions in parts if conditions), rule]


def relations(
    sample: TaskSample, group: int, space: Space, settings: Settings, length: int, most_cuts: int | None
) -> list[Relation]:
    """The candidates as relations, for rules of ``length`` columns about one group.

    The paper's encoding makes every sampled value a decision point. The other keeps the values that can
    earn a verdict, and cuts that the complete engine also tries, so that the same test applies.
    """
    found = []
    for name, options in space.columns.items():
        column = sample.rows[name]
        values = {code: to_value(column.values[code]) for code in np.flatnonzero(column.counts[:-1]).tolist()}
        points = tuple(values.values())
        cuts = points if column.ordered else ()
        if settings.ilp_encoding == "groups":
            promising = _promising(column, sample, group, settings)
            points = tuple(value for code, value in values.items() if promising[code])
            cuts = options.cuts_for(length) if column.ordered else ()
            if most_cuts is not None and len(cuts) > most_cuts:
                cuts = _spread(cuts, column, most_cuts)
        cells = tuple(map(values.get, column.codes.tolist()))
        found.append(Relation(name, column.kind, cells, points, cuts))
    return found


def _promising(column: Column, sample: TaskSample, group: int, limits: Thresholds) -> Mask:
    """Which values reach the recall threshold among the examples, or look like a giveaway."""
    is_member = sample.labels == group
    members, others, squares = (
        np.bincount(column.codes, weights, len(column.values) + 1)
        for weights in (sample.weights * is_member, sample.weights * ~is_member, sample.squares * is_member)
    )
    recall = members / members.sum() * (1 + 1e-9)
    strong = recall > least_strength(Grade.GIVEAWAY, limits) * others / others.sum()
    giveaway = (
        strong
        & (recall > Criteria.of(limits).least_recall(1))
        & (effective_rows(np.stack([members, squares])) >= FEW_HITS)
    )
    return np.asarray((recall > limits.min_recall) | giveaway)


def _spread(cuts: tuple[Value, ...], column: Column, most: int) -> tuple[Value, ...]:
    """At most ``most`` of the cuts: the first at or above each quantile of the examples."""
    codes = np.sort(column.codes[~column.missing])
    if not len(codes):
        return ()
    quantiles = codes[np.arange(1, most + 1) * len(codes) // (most + 1)]
    at = np.searchsorted([span(column.values, cut)[0] for cut in cuts], quantiles)
    return tuple(cuts[index] for index in np.unique(at.clip(max=len(cuts) - 1)))


def ground(
    operator: Operator, values: list[Value], anchors: set[Value] | None = None
) -> list[tuple[Value, ...]]:
    """The operator's facts on ``values``; with ``anchors``, only pairs that involve one of those."""
    if anchors is None or operator.inputs == 1 or operator.computes:
        size, inputs = len(values) ** operator.inputs, product(values, repeat=operator.inputs)
    else:
        size, ordered = 2 * len(values) * len(anchors), sorted(anchors)
        inputs = ((a, b) for a in values for b in (values if a in anchors else ordered))  # type: ignore[assignment]
    if size > _MOST_FACTS:
        raise InputError(
            f"Grounding {operator.name} on {len(values):,} values takes up to {size:,} facts. "
            "Lower --sample-rows, or use --operator none."
        )
    return [fact for fact in map(operator.fact, inputs) if fact is not None]


def slug(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return "_".join(re.findall(r"[a-z0-9]+", unaccented))[:_LONGEST].rstrip("_")


def spell(value: Value) -> str:
    """A value as the last part of a name."""
    text = as_text(value)
    return slug(text if isinstance(value, str) else text.replace("-", " minus ")) or "value"


class Names:
    """Gives each key one name. A name that is taken gets a number: ``a_b``, ``a_b_2``."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = {"not", *reserved}
        self._names: dict[Hashable, str] = {}
        self._turns: dict[str, int] = {}

    def give(self, key: Hashable, wish: str) -> str:
        if key not in self._names:
            name = stem = wish if wish[:1].isalpha() else f"v{wish}"
            while name in self._taken:
                self._turns[stem] = self._turns.get(stem, 1) + 1
                name = f"{stem}_{self._turns[stem]}"
            self._taken.add(name)
            self._names[key] = name
        return self._names[key]


class Constants:
    """The constant for each value. ``values`` translates back.

    Operators are grounded, so a number needs no arithmetic: one that clingo cannot read becomes a word.
    """

    def __init__(self) -> None:
        self.values: dict[str, Value] = {}
        self._names = Names()
        self._known: dict[tuple[Kind, Value], str] = {}

    def of(self, kind: Kind, value: Value) -> str:
        if (kind, value) not in self._known:
            readable = isinstance(value, int) and 0 <= value <= _LARGEST
            name = str(value) if readable else self._names.give((kind, value), spell(value))
            self._known[kind, value] = name
            self.values[name] = value
        return self._known[kind, value]
