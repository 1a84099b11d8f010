"""Learned clauses back to rules about the table's own columns and values."""

from collections.abc import Sequence
from itertools import pairwise

from auditor.language.condition import Condition
from auditor.language.formulas.arithmetic import Arithmetic
from auditor.language.group import Group
from auditor.language.rule import Rule
from auditor.logic.linked import LinkedSample
from auditor.logic.popper.encoding import Cell, Follow, NoCell, Point, Program
from auditor.logic.task import LT, Operator
from auditor.settings import Settings
from auditor.table.column import Column, Value, to_value
from auditor.table.table import Table

Literal = tuple[str, Sequence[int]]
Clause = tuple[Literal, Sequence[Literal]]


def text(clause: Clause) -> str:
    def call(literal: Literal) -> str:
        return f"{literal[0]}({','.join(chr(ord('A') + variable) for variable in literal[1])})"

    return f"{call(clause[0])} :- {', '.join(sorted(map(call, clause[1])))}."


def to_rule(clause: Clause, program: Program) -> Rule | None:
    """The rule that says what the clause says, or None if there is none."""
    (_, (row, *label)), body = clause
    head, rows = program.group, program.sample.rows
    conditions: list[Condition] = []
    columns: dict[int, list[Column]] = {}
    points: dict[int, Value] = {}
    operators: list[tuple[Operator, Sequence[int]]] = []
    for name, variables in sorted(body):
        match program.meanings.get(name):
            case Cell(column) if variables[0] == row:
                columns.setdefault(variables[1], []).append(rows[column])
            case NoCell(column) if variables[0] == row:
                conditions.append(Condition(column, "missing"))
            case Point(value) if variables[0] not in points:
                points[variables[0]] = value
            case Operator() as operator:
                operators.append((operator, variables))
            case Group() as group if head is None and list(variables) == label:
                head = group
            case _:
                return None
    operators = [call for call in operators if not _define(*call, columns, rows)]
    for variable, held in columns.items():
        names = [column.name for column in held]
        if variable in points:
            conditions += [Condition(name, "=", points[variable]) for name in names]
        else:
            conditions += [Condition(left, "=", other=right) for left, right in pairwise(sorted(names))]
    for operator, variables in operators:
        free = [variable for variable in variables if variable not in points]
        arguments = tuple(map(points.get, variables))
        if not free and operator.holds(tuple(points[variable] for variable in variables)):
            continue
        if not free or not columns.keys() >= set(free):
            return None
        first, last = columns[free[0]][0], columns[free[-1]][0]
        if operator is LT and len(free) == 2:
            conditions.append(Condition(first.name, "<", other=last.name))
        elif operator is LT:
            cut, op = (arguments[1], "<") if arguments[0] is None else (arguments[0], ">")
            conditions.append(Condition(first.name, op, cut))  # type: ignore[arg-type]
        elif len(set(free)) == 1 and (among := satisfying(first, operator, arguments)):
            conditions.append(among)
        else:
            return None
    tested = {name for condition in conditions for name in condition.columns}
    tested |= {source for one in conditions for formula in one.formulas for source in formula.sources}
    # Looking a cell up says that it is not missing, which no condition says.
    if any(
        column.name not in tested and column.missing.any() for held in columns.values() for column in held
    ):
        return None
    return Rule(tuple(conditions), head) if conditions and head is not None else None


def _define(
    operator: Operator, variables: Sequence[int], columns: dict[int, list[Column]], rows: Table
) -> bool:
    """If this is a sum that holds two of the user's columns, make its third variable a column too."""
    plain = [next((one.name for one in columns.get(at, ()) if not one.formula), None) for at in variables]
    if operator.name != "sum" or len(set(variables)) < 3:
        return False
    for left, sign, right, result in ((0, "+", 1, 2), (2, "-", 0, 1), (2, "-", 1, 0)):
        first, second = plain[left], plain[right]
        if first and second and first != second:
            columns.setdefault(variables[result], []).append(Arithmetic(first, sign, second).compute(rows))
            return True
    return False


def satisfying(column: Column, operator: Operator, arguments: tuple[Value | None, ...]) -> Condition | None:
    """That the operator holds with the cell in place of None, as a list of the whole table's values."""
    values = [
        value
        for value in map(to_value, column.values)
        if operator.holds(tuple(value if argument is None else argument for argument in arguments))
    ]
    if len(values) < 2:
        return Condition(column.name, "=", values[0]) if values else None
    return Condition(column.name, "in", tuple(values))


def linked_rule(clause: Clause, program: Program, settings: Settings) -> Rule | None:
    """The bias allows one row of each table, so a clause's conditions say all but that a link must exist."""
    sample, meanings = program.sample, [program.meanings.get(name) for name, _ in clause[1]]
    assert isinstance(sample, LinkedSample) and program.group is not None
    conditions = [meaning for meaning in meanings if isinstance(meaning, Condition)]
    depth = sum(isinstance(meaning, Follow) for meaning in meanings)
    if not depth or max((sample.depth(condition.column) for condition in conditions), default=0) > depth:
        return None
    return sample.rule(conditions, sample.target.groups.index(program.group), settings, depth)
