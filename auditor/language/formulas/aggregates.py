"""Formulas on the related rows at the end of a path.

``{has disp/account/trans where trans.k_symbol = pension and trans.amount > 3000}`` asks for one row that
meets both conditions. ``{count of ...}``, ``{share of ...}``, ``{sum of trans.amount over ...}`` and
``{mean of trans.amount over ...}`` total such rows. ``where`` may be left out.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np

from auditor.errors import InputError
from auditor.language.condition import Condition, in_order
from auditor.language.formula import Formula, Question, formulas_among
from auditor.language.literal import quote
from auditor.language.prolog import Variables, cell, listed, negation, term
from auditor.language.tokens import Tokens
from auditor.table.column import Array, Column, Kind, Mask
from auditor.table.links import qualified, table_of, whole
from auditor.table.table import Linked, Table, find, resolve

Function = Literal["count", "share", "sum", "mean"]
_OF_A_COLUMN = ("sum", "mean")
_ALL_OR_NONE: dict[tuple[str, float], str] = {
    ("<", 1): "not all",
    ("=", 1): "all",
    (">", 0): "some",
    ("=", 0): "none of the",
}


@dataclass(frozen=True)
class Aggregate(Formula):
    """``where`` may test any table on the path. Rows are counted as an inner join along it gives them."""

    path: str
    where: tuple[Condition, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "where", in_order(self.where))

    @abstractmethod
    def by_owner(self, linked: Linked) -> Array:
        """Its value for each owner of the path's joined rows."""

    @property
    def tables(self) -> tuple[str, ...]:
        return tuple(step.partition("[")[0] for step in self.path.split("/"))

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(condition.column for condition in self.where))

    @property
    def sources(self) -> tuple[str, ...]:
        return self.reads or (whole(self.tables[-1]),)

    @property
    def facts(self) -> tuple[str, ...]:
        """None is a column of the main table. Related rows reach Prolog by way of ``linked.relations``."""
        return ()

    @property
    def quoted(self) -> tuple[str, ...]:
        return tuple(str(one.value) for one in self._text_values())

    def map_quoted(self, change: Callable[[str], str]) -> Self:
        where = (c.map_values(lambda v: change(v) if isinstance(v, str) else v) for c in self.where)
        return replace(self, where=tuple(where))

    def rows_with_quoted(self, part: Table) -> list[int]:
        """Main rows, since one person's many purchases do not make a value common. A cut is no such value."""
        linked = self._linked(part)
        return [
            part.rows if one.op in ("<", ">") else int(HasRow(self.path, (one,)).for_rows(linked).sum())
            for one in self._text_values()
        ]

    def bound(self, kinds: Mapping[str, Kind]) -> Self:
        where = (replace(condition, column=self._column(condition.column, kinds)) for condition in self.where)
        return replace(self, where=tuple(condition.kind.bound(condition, kinds) for condition in where))

    def for_rows(self, linked: Linked) -> Array:
        return np.asarray(self.by_owner(linked)[linked.owners(linked.path(self.path))])

    def selected(self, linked: Linked) -> Mask:
        """The joined rows that meet every condition."""
        path = linked.path(self.path)
        rows = np.ones(len(path.join.owners), dtype=bool)
        for condition in self.where:
            table = table_of(condition.column, path.tables)
            if table not in linked.tables:
                raise InputError(
                    f"{condition.column!r} names no table on the path {self.path}. "
                    f"Write it as in {qualified(path.tables[-1], condition.column)}."
                )
            rows &= condition.mask(linked.tables[table])[path.join.rows[table]]
        return rows

    def _linked(self, part: Table) -> Linked:
        if part.linked is None:
            raise InputError(f"{self.name} needs the related tables. Give them with --related and --link.")
        return part.linked

    def _column(self, name: str, kinds: Mapping[str, Kind]) -> str:
        """A name without its table means the last table on the path that has such a column."""
        on_path = [name for name in kinds if table_of(name, self.tables) and not name.endswith(".*")]
        if not on_path:
            raise InputError(f"{self.name} needs the table {self.tables[-1]!r}. Give it with --related.")
        guesses = (find(qualified(table, name), on_path) for table in reversed(self.tables))
        return next(filter(None, guesses), None) or resolve(name, on_path)

    def _text_values(self) -> Iterator[Condition]:
        for condition in self.where:
            for value in (value for value in condition.values if isinstance(value, str)):
                yield Condition(condition.column, "=" if condition.op == "in" else condition.op, value)

    @property
    def _rows_text(self) -> str:
        return " where ".join(filter(None, [quote(self.path), " and ".join(map(str, self.where))]))

    @property
    def _linked_phrase(self) -> str:
        return f"linked {self.path.rpartition('/')[2]}"

    def _short_name(self, condition: Condition) -> str:
        return condition.column.removeprefix(qualified(self.tables[-1], ""))

    def _walk(self, variables: Variables, where: Iterable[Condition]) -> tuple[list[str], dict[str, str]]:
        """The goals that follow the path and test its rows, and the variable of each table's row."""
        goals, rows, row = [], {}, "Row"
        for step, table in zip(self.path.split("/"), self.tables, strict=True):
            source, row = row, _fresh(variables)
            rows[table] = row
            goals.append(f"link({source}, {term(step)}, {row})")
            for condition in where:
                if table_of(condition.column, self.tables) == table:
                    goals += _test(condition, row, variables)
        return goals, rows


@dataclass(frozen=True)
class HasRow(Aggregate, Question):
    @classmethod
    def read(cls, tokens: Tokens) -> Self | None:
        return cls(*_read_rows(tokens)) if tokens.accept("has") else None

    @property
    def text(self) -> str:
        return f"has {self._rows_text}"

    @property
    def phrase(self) -> str:
        return f"there is a {self._row_phrase}"

    @property
    def denial(self) -> str:
        return f"there is no {self._row_phrase}"

    @property
    def _row_phrase(self) -> str:
        whose = " and".join(f" whose {self._short_name(one)} is {one.complement}" for one in self.where)
        return f"{self._linked_phrase} row{whose}"

    def by_owner(self, linked: Linked) -> Array:
        return np.asarray(Total(self.path, self.where).by_owner(linked) > 0)

    def holds(self, part: Table) -> Mask:
        return self.for_rows(self._linked(part))

    def goals(self, variables: Variables) -> list[str]:
        return self._walk(variables, self.where)[0]


@dataclass(frozen=True)
class Total(Aggregate):
    """Of no rows, a count or a sum is 0. A mean of no numbers is missing, as is a share of no rows."""

    function: Function = "count"
    column: str | None = None

    libraries = ("totals.pl",)
    kind = "number"

    @classmethod
    def read(cls, tokens: Tokens) -> Self | None:
        function = next((word for word in get_args(Function) if tokens.accept(word, "of")), None)
        if function is None or not tokens.tokens:
            return None
        column = _one_name(tokens) if function in _OF_A_COLUMN else None
        if column is not None and not tokens.accept("over"):
            return None
        return cls(*_read_rows(tokens), function, column)

    @property
    def text(self) -> str:
        over = "" if self.column is None else f"{quote(self.column)} over "
        return f"{self.function} of {over}{self._rows_text}"

    @property
    def phrase(self) -> str:
        rows = f"{self._linked_phrase} rows" + (f" with {self._traits}" if self.where else "")
        if self.column is None:
            return f"the {'number' if self.function == 'count' else 'share'} of {rows}"
        return f"the {self.function} of {self.column} over {rows}"

    def share_phrase(self, condition: Condition) -> str:
        """A cut of a share as people say it: "over 50% of linked order rows have kind = rent"."""
        cut = condition.value
        if self.function != "share" or not self.where or not isinstance(cut, int | float):
            return condition.phrase
        side = {"<": "under ", ">": "over "}.get(condition.op, "")
        usual = f"{side}{cut * 100:.10g}% of"
        return (
            f"{_ALL_OR_NONE.get((condition.op, cut), usual)} {self._linked_phrase} rows have {self._traits}"
        )

    @property
    def _traits(self) -> str:
        """Without "is", since the sentence about the total has its own."""

        def trait(condition: Condition) -> str:
            link = " = " if condition.op in ("=", "in") else " "
            return self._short_name(condition) + link + condition.complement

        return " and ".join(map(trait, self.where))

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*super().reads, *filter(None, [self.column])]))

    def bound(self, kinds: Mapping[str, Kind]) -> Self:
        column = self.column and self._column(self.column, kinds)
        if column and kinds[column] != "number":
            raise InputError(f"{self.name} needs numbers, and {column!r} holds none.")
        return replace(super().bound(kinds), column=column)

    def by_owner(self, linked: Linked) -> Array:
        """NaN where it is missing."""
        path, rows = linked.path(self.path), self.selected(linked)
        numbers = None
        if self.column is not None:
            column = linked.joined(path, self.column)
            rows &= ~column.missing
            numbers = column.take(rows).spread(column.values.astype(float), 0)
        owners = path.join.owners[rows]
        total = np.bincount(owners, numbers, path.owners).astype(float)
        with np.errstate(invalid="ignore"):
            if self.function == "share":
                total /= path.rows_by_owner
            elif self.function == "mean":
                total /= np.bincount(owners, minlength=path.owners)
        return total

    def derive(self, part: Table) -> Column:
        values = self.for_rows(self._linked(part))
        return Column.of(self.name, "number", values, np.isnan(values))

    def goals(self, variables: Variables) -> list[str]:
        walk, rows = self._walk(variables, self.where)
        if self.function == "count":
            return [f"aggregate_all(count, ({', '.join(walk)}), {variables.new(self.name)})"]
        number = _fresh(variables)
        if self.column is not None:
            walk.append(cell(self.column, number, rows[table_of(self.column, self.tables)]))
        else:
            # A share is the mean of a 1 for each row that passes, and a 0 for each other.
            walk, rows = self._walk(variables, ())
            tests = [
                goal
                for c in self.where
                for goal in _test(c, rows[table_of(c.column, self.tables)], variables)
            ]
            walk.append(f"({', '.join(tests) or 'true'} -> {number} = 1 ; {number} = 0)")
        function = "sum" if self.function == "sum" else "mean"
        return [f"total({function}, {number}, ({', '.join(walk)}), {variables.new(self.name)})"]


def aggregates_among(names: Iterable[str]) -> list[Aggregate]:
    return [formula for formula in formulas_among(names) if isinstance(formula, Aggregate)]


def _one_name(tokens: Tokens) -> str:
    """A name of one token, so that it does not run on into the next keyword."""
    if not tokens.tokens or tokens.tokens[0].kind == "sign":
        tokens.fail("a path such as disp/account, or a column")
    return Tokens(tokens.tokens.pop(0).text).name()


def _read_rows(tokens: Tokens) -> tuple[str, tuple[Condition, ...]]:
    path = _one_name(tokens)
    where: list[Condition] = []
    while tokens.accept("and" if where else "where"):
        if tokens.at("{") or tokens.at("not", "{"):
            tokens.fail("a column of a related table")
        where.append(Condition.read(tokens))
        if where[-1].other is not None:
            raise InputError(f"After 'where', compare a column with a value, not as in {where[-1]}.")
    return path, tuple(where)


def _fresh(variables: Variables) -> str:
    """Two formulas may read one column in different rows, so they share no variable."""
    return variables.new(f"{{{len(variables)}}}")


def _test(condition: Condition, row: str, variables: Variables) -> list[str]:
    if condition.op == "missing":
        return [negation([cell(condition.column, "_", row)])]
    first = condition.values[0]
    if condition.op == "=":
        return [cell(condition.column, term(first), row)]
    value = _fresh(variables)
    if condition.op == "in":
        test = f"memberchk({value}, {listed(map(term, condition.values))})"
    else:
        test = f"{value} {'@' if isinstance(first, str) else ''}{condition.op} {term(first)}"
    return [cell(condition.column, value, row), test]
