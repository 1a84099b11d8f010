"""Names and values as Prolog text, in which none of them can become code.

A column is a predicate ``name(Row, Value)``, or ``cell(Row, Name, Value)`` where Prolog has its own use
for the name. Text and dates are quoted atoms; a missing cell has no fact.
"""

import math
import re
from collections.abc import Iterable

from auditor.table.column import Value

# With two arguments: the ISO built-ins, SWI-Prolog's hooks, and what clauses and queries commonly call.
RESERVED = frozenset(
    """
    atom_chars atom_codes atom_length call char_code char_conversion clause close copy_term
    current_char_conversion current_prolog_flag get_byte get_char get_code is keysort length
    message_queue_create message_queue_property mutex_create mutex_property number_chars number_codes
    peek_byte peek_char peek_code phrase predicate_property put_byte put_char put_code read read_term
    set_prolog_flag set_stream_position sort stream_property subsumes_term term_variables
    thread_get_message thread_peek_message thread_property thread_send_message thread_signal
    unify_with_occurs_check with_mutex write write_canonical write_term writeq
    attr_portray_hook attr_unify_hook expand_answer file_search_path goal_expansion message_property
    project_attributes prolog_file_type prolog_load_file resource term_expansion
    as atom_number distinct fires folded forall format in_group limit member memberchk msort order_by
    same_value
    """.split()  # noqa: SIM905
)
_BARE = re.compile(r"[a-z][a-zA-Z0-9_]*")
_WHOLE = 2**64
_LETTERS = "XYZUVW"


class Variables(dict[str, str]):
    """The variable that holds each column's cell in one clause."""

    def look_up(self, *columns: str) -> list[str]:
        """The goals that bind the variables of those columns that have none yet."""
        goals = []
        for column in columns:
            if column not in self:
                goals.append(cell(column, self.new(column)))
        return goals

    def new(self, name: str) -> str:
        """A variable that the clause has not used, which is known by ``name`` from here on."""
        turn, letter = divmod(len(self), len(_LETTERS))
        return self.setdefault(name, f"{_LETTERS[letter]}{turn or ''}")


def is_predicate(column: str) -> bool:
    return column[:1].isalpha() and column not in RESERVED


def cell(column: str, value: str, row: str = "Row") -> str:
    if is_predicate(column):
        return f"{atom(column)}({row}, {value})"
    return f"cell({row}, {term(column)}, {value})"


def atom(name: str) -> str:
    return name if _BARE.fullmatch(name) else term(name)


def term(value: Value) -> str:
    if isinstance(value, str):
        return "'" + "".join(map(_escaped, value)) + "'"
    value = canonical(value)
    if isinstance(value, int):
        return str(value)
    if math.isinf(value):
        return "1.0Inf" if value > 0 else "-1.0Inf"
    return repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")


def canonical(number: int | float) -> int | float:
    """One form for equal numbers, since 2 and 2.0 do not unify."""
    if isinstance(number, float):
        return int(number) if number.is_integer() and abs(number) <= _WHOLE else number
    return float(number) if _WHOLE < abs(number) < 1e308 and float(number) == number else number


def _escaped(character: str) -> str:
    if character in "'\\":
        return "\\" + character
    return character if character.isprintable() else f"\\U{ord(character):08x}"


def negation(goals: list[str]) -> str:
    return f"\\+ {goals[0]}" if len(goals) == 1 else f"\\+ ({', '.join(goals)})"


def listed(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"
