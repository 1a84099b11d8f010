"""All that a report says, ready for the terminal, the page and the notebook to lay out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from auditor.report.blocks import Block, Line, Paragraph, Table, as_paragraph
from auditor.report.card import Card

SUMMARY_ROWS = 10
"""Rows of a table in the terminal and in a notebook."""


@dataclass(frozen=True)
class Answer:
    """A question on the first screen. ``section`` is the id of the section that holds the evidence."""

    section: str
    question: str
    lines: Sequence[Paragraph]
    warning: bool = False


def answer(section: str, question: str, lines: Iterable[Line], *, warning: bool = False) -> Answer:
    return Answer(section, question, [as_paragraph(line) for line in lines], warning)


@dataclass(frozen=True)
class Section:
    """One topic. Without blocks it is left off the page, and its answers are still given."""

    id: str
    title: str
    blocks: Sequence[Block] = ()
    answers: Sequence[Answer] = ()
    """Those without lines are left out."""
    summary: Sequence[Block] | None = None
    """What the terminal shows, where that should differ from the title and the blocks."""
    short_title: str = ""
    """For the page's contents, where the title will not do."""


@dataclass(frozen=True)
class View:
    title: str
    source: str | None
    """The file's name."""
    scope: str
    """What was audited, in one line."""
    headline: Sequence[str]
    answers: Sequence[Answer]
    sections: Sequence[Section]
    findings: Table
    """The leading ones, for a notebook."""
    checked: Sequence[Card] | None
    """The rules that ``check`` was given; None for any other command."""
    notices: Sequence[str]
    """Those that the answers do not already give."""
    notice_count: int

    @property
    def contents(self) -> dict[str, Section]:
        """The sections of the page, by id."""
        return {section.id: section for section in self.sections if section.blocks}
