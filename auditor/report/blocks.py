"""What a section is made of. A block holds finished text, and each output decides how it looks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

SEE_JSON = "The JSON (--json FILE) has them all."
SEE_CSV = "The CSV (--csv FILE) has them all."
_LONG_TABLE = 25


class ViewBlock:
    kind: ClassVar[str]
    """Chooses its look in ``blocks.html``. Any other kind is drawn by the template of that name."""


@dataclass(frozen=True)
class Span:
    """Words within a paragraph. ``target`` is the id that a link leads to."""

    text: str
    look: Literal["plain", "bold", "code", "verdict", "link"] = "plain"
    target: str = ""


def bold(text: str) -> Span:
    return Span(text, "bold")


def code(text: str) -> Span:
    return Span(text, "code")


@dataclass(frozen=True)
class Paragraph(ViewBlock):
    """``look`` is a class of the style sheet, such as ``note`` or ``warning``."""

    kind = "paragraph"
    spans: Sequence[Span]
    look: str = ""

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


Line = str | Paragraph


def paragraph(*parts: str | Span, look: str = "") -> Paragraph:
    return Paragraph([Span(part) if isinstance(part, str) else part for part in parts], look)


def as_paragraph(line: Line) -> Paragraph:
    return paragraph(line) if isinstance(line, str) else line


def showing(shown: int, total: int, see: str = SEE_JSON) -> str:
    return f"Showing {shown:,} of {total:,}. {see}"


@dataclass(frozen=True)
class Heading(ViewBlock):
    kind = "heading"
    text: str
    id: str = ""


@dataclass(frozen=True)
class Bullets(ViewBlock):
    kind = "bullets"
    items: Sequence[Paragraph]
    look: str = ""


@dataclass(frozen=True)
class Definitions(ViewBlock):
    """Terms, each with what is said of it."""

    kind = "definitions"
    entries: Sequence[tuple[Span, Paragraph]]
    look: str = "facts"


@dataclass(frozen=True)
class Meter:
    """A figure in a table, which the page draws as a bar too. ``length`` runs from 0 to 1."""

    text: str
    length: float

    @classmethod
    def of_auc(cls, auc: float) -> Self:
        """The bar is empty for guessing."""
        return cls(f"{auc:.2f}", min(1, max(0, 2 * auc - 1)))

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class TextTable(ViewBlock):
    """``align`` has a letter for each column: l for text, r for figures. Without rows it is not shown."""

    kind = "table"
    title: str
    header: Sequence[str]
    align: str
    rows: Sequence[Sequence[str | Meter]]
    notes: Sequence[str] = ()

    def first(self, most: int) -> Self:
        """At most ``most`` rows, with a note that says where the others are."""
        if len(self.rows) <= most:
            return self
        return replace(self, rows=self.rows[:most], notes=(showing(most, len(self.rows)), *self.notes))

    def without(self, *names: str) -> Self:
        kept = [at for at, name in enumerate(self.header) if name not in names]
        return replace(
            self,
            header=[self.header[at] for at in kept],
            align="".join(self.align[at] for at in kept),
            rows=[[row[at] for at in kept] for row in self.rows],
        )

    def without_empty_columns(self) -> Self:
        empty = [name for at, name in enumerate(self.header) if not any(row[at] for row in self.rows)]
        return self.without(*empty)

    def folded_if_long(self, most: int) -> ViewBlock:
        if len(self.rows) <= _LONG_TABLE:
            return self
        return Folded(f"{self.title} ({len(self.rows):,})", [self.first(most)])


@dataclass(frozen=True)
class Branch:
    name: str
    details: str
    marked: bool
    branches: Sequence["Branch"] = ()


@dataclass(frozen=True)
class Tree(ViewBlock):
    kind = "tree"
    title: str
    root: Branch
    caption: str


@dataclass(frozen=True)
class Box(ViewBlock):
    """Blocks that belong together. The look ``pictures`` sets them side by side."""

    kind = "box"
    blocks: Sequence[ViewBlock]
    look: str = ""


@dataclass(frozen=True)
class Folded(ViewBlock):
    """Blocks that the reader can open and close. On paper every fold is open."""

    kind = "fold"
    title: str
    blocks: Sequence[ViewBlock]
    open: bool = False
