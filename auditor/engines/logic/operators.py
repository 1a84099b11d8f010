"""Relations on numbers, which a task states as facts on the numbers that it holds."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from auditor.errors import InputError
from auditor.table.column import Value, to_value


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
