"""What engines hand to validation."""

from collections.abc import Sequence
from dataclasses import dataclass

from auditor.evidence.counts import Counts
from auditor.evidence.rivals import Rival
from auditor.evidence.space import Family
from auditor.language.rule import Rule
from auditor.table.table import Table


@dataclass(frozen=True)
class Proposal:
    """A rule that an engine thinks worth counting.

    A sampled engine gives the rows that it has ``seen``, before voting and with every column: a rule
    from outside the space is tested on the others. A rule that was chosen on a part of the rows, as a
    value set is, names its ``family`` and brings its ``held_out`` counts. ``counts`` and ``rivals`` from
    a cube stand in only when no time is left for another pass over the rows.
    """

    rule: Rule
    engine: str
    seen: Table | None = None
    held_out: Counts | None = None
    counts: Counts | None = None
    family: Family | None = None
    rivals: Sequence[Rival] = ()
