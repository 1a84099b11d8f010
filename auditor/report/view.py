"""All that a report says, ready for the terminal, the page and the notebook to lay out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from auditor.report.blocks import Line, Paragraph, ViewBlock, as_paragraph
from auditor.report.card import Card
from auditor.report.gaps import Waterfalls
from auditor.report.groups import GroupTable


@dataclass(frozen=True)
class Answer:
    """A question below the first screen. ``section`` is the id of the section that holds the evidence."""

    section: str
    question: str
    lines: Sequence[Paragraph]
    warning: bool = False
    """It changes the conclusion, so it stands right below the headline."""
    leads: bool = False
    """It is what the command was run for, so it stands on the first screen."""


def answer(
    section: str, question: str, lines: Iterable[Line], *, warning: bool = False, leads: bool = False
) -> Answer:
    return Answer(section, question, [as_paragraph(line) for line in lines], warning, leads)


@dataclass(frozen=True)
class Section:
    """One topic. Without blocks it is left off the page, and its answers are still given."""

    id: str
    title: str
    blocks: Sequence[ViewBlock] = ()
    answers: Sequence[Answer] = ()
    """Those without lines are left out."""
    summary: Sequence[ViewBlock] | None = None
    """What the terminal shows with --full, where that should differ from the blocks."""
    short_title: str = ""
    """For the page's contents, where the title will not do."""
    brief: Sequence[ViewBlock] = ()
    """What the terminal shows without --full."""


@dataclass(frozen=True)
class View:
    kind: str
    """As in "Model audit"."""
    source: str | None
    """The file's name."""
    scope: str
    """What was audited, in one line."""
    headline: str
    """One sentence."""
    gaps: Waterfalls | None
    """The groups that are behind."""
    groups: GroupTable | None
    notes: Sequence[str]
    """What the table of groups leaves uncovered."""
    steps: Sequence[Paragraph]
    """What to do next."""
    answers: Sequence[Answer]
    sections: Sequence[Section]
    checked: Sequence[Card] | None
    """The rules that ``check`` was given; None for any other command."""
    notices: Sequence[str]
    """Those that the answers do not already give."""
    notice_count: int

    @property
    def title(self) -> str:
        return f"{self.kind} of {self.source}" if self.source else self.kind

    @property
    def warnings(self) -> list[Answer]:
        return [one for one in self.answers if one.warning]

    @property
    def leading(self) -> list[Answer]:
        return [one for one in self.answers if one.leads and not one.warning]

    @property
    def details(self) -> list[Answer]:
        return [one for one in self.answers if not one.leads and not one.warning]

    @property
    def contents(self) -> dict[str, Section]:
        """The sections of the page, by id."""
        return {section.id: section for section in self.sections if section.blocks}
