"""How far a search got before it ended."""

import math
from dataclasses import dataclass

from auditor.wording import counted, series


@dataclass(frozen=True)
class Reach:
    """Which sets of up to ``max_columns`` of so many ``columns`` had all their rules counted."""

    columns: int
    max_columns: int
    length: int = 0
    """Every set of up to this many columns was finished."""
    leading: tuple[str, ...] = ()
    """So was every set one column longer that holds one of these."""

    @property
    def complete(self) -> bool:
        return self.length >= self.max_columns

    @property
    def column_sets(self) -> int:
        return self._sets_up_to(self.max_columns)

    @property
    def finished(self) -> int:
        longer, others = self.length + 1, self.columns - len(self.leading)
        return self._sets_up_to(self.length) + math.comb(self.columns, longer) - math.comb(others, longer)

    @property
    def in_words(self) -> str:
        if not self.length:
            return series(self.leading) or "none"
        done = f"every set of up to {counted(self.length, 'column')}"
        if self.leading:
            done += f", and every set of {self.length + 1} that holds {series(self.leading, 'or')}"
        return done

    def _sets_up_to(self, length: int) -> int:
        return sum(math.comb(self.columns, size) for size in range(1, length + 1))
