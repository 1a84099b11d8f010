"""How errors and notices show cells, names and what a library complained of."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from auditor.errors import AuditorError, InputError

_LONGEST_CAUSE = 300


def quoted(cells: Iterable[str]) -> tuple[str, ...]:
    return tuple(repr(cell if len(cell) <= 40 else cell[:37] + "...") for cell in cells)


def listed(names: list[str]) -> str:
    more = f" and {len(names) - 10} more" if len(names) > 10 else ""
    return ", ".join(map(repr, names[:10])) + more


def unreadable(name: str, error: Exception | str) -> InputError:
    cause = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
    return InputError(f"Cannot read {name}: {cause[:_LONGEST_CAUSE] or 'it is damaged'}.")


@contextmanager
def blaming(name: str, unless: type[Exception] = AuditorError) -> Iterator[None]:
    """Whatever a library raises inside is put down to the file. On damaged input that can be anything."""
    try:
        yield
    except (AuditorError, unless):
        raise
    except Exception as error:
        try:
            cause = unreadable(name, error)
        except (TypeError, ValueError):  # The ARFF library cannot word its error for a line with a % in it.
            cause = unreadable(name, "")
        raise cause from error
