"""What a logic engine adds to an audit besides its rules."""

from auditor.record.base import Record


class EngineRun(Record):
    """One engine on one sample for one protected column."""

    engine: str
    protected: str
    run: int
    encoding: str
    sampled: int
    merged: int
    """Rows that the vote folded into an equal row."""
    dropped: int
    """Rows that the vote removed on a tie."""
    proposed: int
    finished: bool
    problem: str | None = None
    """Why it did not finish. Quotes no cell."""
    inexpressible: tuple[str, ...] = ()
    """Learned clauses that no rule can state."""
