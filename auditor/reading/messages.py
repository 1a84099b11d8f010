"""How errors and notices show cells, names and what a library complained of."""

from collections.abc import Iterable

from auditor.errors import InputError


def quoted(cells: Iterable[str]) -> tuple[str, ...]:
    return tuple(repr(cell if len(cell) <= 40 else cell[:37] + "...") for cell in cells)


def listed(names: list[str]) -> str:
    more = f" and {len(names) - 10} more" if len(names) > 10 else ""
    return ", ".join(map(repr, names[:10])) + more


def unreadable(name: str, error: BaseException) -> InputError:
    cause = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
    return InputError(f"Cannot read {name}: {cause}.")
