"""What a logic engine adds to an audit besides its rules."""

from auditor.record.base import Summary
from auditor.record.text import Name, Quote, Rows, Words


class EngineRun(Summary):
    """One engine on one sample for one protected column."""

    engine: Name
    protected: Name
    run: int
    path: Name | None = None
    """The path whose related rows the sample held, if any."""
    encoding: Name
    sampled: Rows
    merged: Rows
    """Rows that the vote folded into an equal row."""
    dropped: Rows
    """Rows that the vote removed on a tie."""
    proposed: int
    finished: bool
    problem: Words | None = None
    """Why it did not finish. Quotes no cell."""
    inexpressible: tuple[Quote, ...] = ()
    """Learned clauses that no rule can state."""
