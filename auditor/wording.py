"""Figures, lists and users' text as sentences show them, the same in every output."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Self

# Control characters, line separators, lone surrogates and the marks that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class Bound(float):
    """Stands in a masked audit for a figure that would give a small count away. It prints with its side."""

    def __format__(self, spec: str) -> str:
        return f"{type(self).__name__.lower()} {float(self):{spec or '.6g'}}"

    def __repr__(self) -> str:
        return format(self)

    def __truediv__(self, whole: float) -> Self:
        return type(self)(float(self) / whole)


class Under(Bound):
    pass


class Over(Bound):
    pass


def blurred(count: int) -> float:
    """A count of rows or cells, for a sentence that reaches the page."""
    return Under(10) if 0 < count < 10 else count


def amount(count: float) -> str:
    """A count, or a sum of weights."""
    return f"{count:,.0f}" if float(count).is_integer() or count >= 100 else f"{count:.3g}"


def percent(share: float) -> str:
    """Whole percents, with decimals near the ends so that "almost all" never reads as "all"."""
    if isinstance(share, Bound):
        digits = 0 if 0.01 <= share <= 0.99 else 2
        outwards = math.ceil if isinstance(share, Under) else math.floor
        return f"{type(share)(outwards(round(share * 100 * 10**digits, 6)) / 10**digits):.{digits}f}%"
    if share in (0, 1) or 0.0995 <= share < 0.99:
        return f"{round(share * 100 + 1e-9)}%"
    for digits in (1, 2):
        if 0 < round(share * 100, digits) < 100:
            return f"{share:.{digits}%}"
    return "under 0.01%" if share < 0.5 else "over 99.99%"


def series(items: Iterable[object], word: str = "and") -> str:
    """a, b and c."""
    texts = [str(item) for item in items]
    return f" {word} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def counted(count: float, noun: str) -> str:
    """1 row, 2 rows."""
    return f"{amount(count)} {noun}{'' if count == 1 else 's'}"


def plain(text: str) -> str:
    """``text`` on one line, with control characters and terminal escapes spelt out, as in ``\\x1b``."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def first_few(values: Sequence[object], most: int) -> str:
    """'a', 'b', ... for a message that lists what there is."""
    return ", ".join(map(repr, values[:most])) + (", ..." if len(values) > most else "")


def some(items: Sequence[str], most: int) -> str:
    """a, b and 3 more."""
    return series(items if len(items) <= most + 1 else [*items[:most], f"{len(items) - most:,} more"])
