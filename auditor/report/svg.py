"""Matplotlib figures as SVG that can stand inside a page.

Matplotlib is slow to import, so each function that needs it imports it.
"""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING
from unicodedata import east_asian_width
from xml.etree import ElementTree

from markupsafe import Markup

from auditor.report.escaping import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH = 360
"""In points, which become pixels on a phone. Wider screens set two charts side by side."""
INK, MUTED, RULE, ACCENT = "#1b2430", "#56606d", "#d9dde2", "#1f4e79"

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "auditor",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 12,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "legend.handletextpad": 0.3,
    "legend.columnspacing": 0.8,
    "legend.borderaxespad": 0,
}
# Matplotlib takes its SVG options from global settings only, so one chart is drawn at a time.
_DRAWING = threading.Lock()
_REFERENCE = re.compile(r"(?<=^url\(#)\w+|(?<=^#)\w+")


@dataclass(frozen=True)
class Picture:
    title: str
    svg: Markup
    caption: str


@contextmanager
def house_style() -> Iterator[None]:
    """Our style alone, whatever the user has configured, so that a report is the same everywhere."""
    import matplotlib

    with _DRAWING, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
        # The browser draws the text, so a glyph that Matplotlib's own font lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def canvas(height: float, *, left: float, right: float, top: float, bottom: float) -> "Axes":
    """Axes ``height`` points high, inside fixed margins. Automatic layout would draw everything twice."""
    from matplotlib.figure import Figure

    total = top + height + bottom
    figure = Figure((WIDTH / 72, total / 72))
    return figure.add_axes((left / WIDTH, bottom / total, 1 - (left + right) / WIDTH, height / total))


def width(text: str) -> float:
    """A generous guess in points, since the browser chooses the font."""
    return sum(12 if east_asian_width(c) in "WF" or c in "MW@…" else 8 if c.isupper() else 6.2 for c in text)


def label(text: str, room: float) -> str:
    """Text that fits ``room`` points. Its end stays, as that is where long names tend to differ."""
    text = plain(text)
    shorter = (f"{text[:keep]}…{text[-keep:]}" for keep in range(min(len(text) // 2, 40), 0, -1))
    return text if width(text) <= room else next(short for short in shorter if width(short) <= room)


def picture(axes: "Axes", name: str, title: str, caption: str) -> Picture:
    """``name`` must be unique in the page, since it is what keeps the ids of two charts apart."""
    text = io.StringIO()
    axes.figure.figure.savefig(text, format="svg", transparent=True)
    root = ElementTree.fromstring(text.getvalue())
    ids: dict[str, str] = {}

    def renamed(found: re.Match[str]) -> str:
        return ids.setdefault(found[0], f"{name}-{len(ids)}")

    for element in root.iter():
        element.tag = _local(element.tag)
        # Matplotlib's style sheet would apply to the whole page, and its metadata holds the date.
        element[:] = [child for child in element if _local(child.tag) not in ("metadata", "style")]
        element.attrib = {_local(key): " ".join(value.split()) for key, value in element.attrib.items()}
        element.text, element.tail = element.text if element.tag == "text" else None, None
        for key in ("clip-path", "href"):
            if key in element.attrib:
                element.set(key, _REFERENCE.sub(renamed, element.attrib[key]))
        if "style" in element.attrib:
            element.set("style", re.sub(r"font-family:[^;]*;? ?", "", element.attrib["style"]))
    for element in root.iter():
        if (old := element.attrib.pop("id", None)) in ids:
            element.set("id", ids[old])
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": plain(title)}
    return Picture(title, Markup(ElementTree.tostring(root, encoding="unicode")), caption)


def _local(name: str) -> str:
    return name.rpartition("}")[2]
