"""Figures as sentences show them, the same in every output."""

from collections.abc import Iterable


def amount(count: float) -> str:
    """A count, or a sum of weights."""
    return f"{count:,.0f}" if float(count).is_integer() or count >= 100 else f"{count:.3g}"


def percent(share: float) -> str:
    """Whole percents, with decimals near the ends so that "almost all" never reads as "all"."""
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
