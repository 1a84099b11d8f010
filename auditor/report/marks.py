"""What the charts share: a mark for each verdict, the legend, and rows with names."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from auditor.report.svg import ACCENT, MUTED, canvas, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MARKS = {
    "proxy": ("o", ACCENT),
    "narrow": ("D", "#2a7a6c"),
    "concentrated": ("^", "#a35a12"),
    "giveaway": ("v", "#8a2a5a"),
    "weak": ("P", MUTED),
    "unconfirmed": ("s", MUTED),
    "no verdict": ("x", MUTED),
    "nearest miss": ("x", MUTED),
}


def mark(kind: str, filled: bool = True, size: float = 8) -> dict[str, Any]:
    shape, colour = MARKS[kind]
    return {
        "linestyle": "none",
        "marker": shape,
        "markersize": size * (0.85 if shape in "Dsx" else 1),
        "markeredgecolor": colour,
        "markeredgewidth": 1.2,
        "markerfacecolor": colour if filled and kind != "unconfirmed" else "white",
    }


def add_legend(axes: "Axes", entries: dict[str, dict[str, Any]]) -> None:
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], **style) for style in entries.values()]
    axes.figure.legend(
        handles, list(entries), loc="lower center", ncols=2 if len(entries) == 4 else 3, handlelength=1.2
    )


def named_rows(
    names: Sequence[str], height: float, *, top: float, bottom: float, room: float = 340
) -> "Axes":
    """One row a name. Names stand above their rows, which leaves them the whole width of a phone."""
    axes = canvas(height * len(names), left=4, right=14, top=top, bottom=bottom)
    axes.set(ylim=(len(names), 0), yticks=[])
    axes.spines["left"].set_visible(False)
    for at, name in enumerate(names):
        axes.text(0, at + 12 / height, label(name, room), transform=axes.get_yaxis_transform())
    return axes
