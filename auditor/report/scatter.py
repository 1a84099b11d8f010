"""A chart of marks on two axes, laid out here and drawn by ``scatter.html``.

It holds no colour: the style sheet gives those, so that the chart follows the reader's theme.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from auditor.report.blocks import ViewBlock

Point = tuple[float, float]


@dataclass(frozen=True)
class Scale:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    @classmethod
    def around(
        cls, title: str, values: Sequence[float], write: Callable[[float], str] = "{:g}".format
    ) -> "Scale":
        """Wide enough for the values, with ticks at round numbers."""
        span = (max(values) - min(values)) or abs(values[0]) / 10 or 1
        unit = 10 ** math.floor(math.log10(span / 4))
        step = next(unit * times for times in (1, 2, 5, 10) if span / (unit * times) <= 4)
        low, high = min(values) - span / 12, max(values) + span / 12
        ticks = [round(n * step, 12) for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
        return cls(title, low, high, [(tick, write(tick)) for tick in ticks])

    def share(self, value: float) -> float:
        return min(1, max(0, (value - self.low) / (self.high - self.low)))


@dataclass(frozen=True)
class Mark:
    """``look`` is a shape of ``marks.html``. ``title`` shows under the pointer.

    ``label`` stands above it and to the right, where the best mark has no neighbour.
    """

    at: Point
    look: str
    title: str
    label: str = ""


@dataclass(frozen=True)
class Stroke:
    """``look``: ``limit`` for a threshold, ``range``, a faint ``stem``, or ``line`` with a mark's look."""

    points: Sequence[Point]
    look: str = "limit"


@dataclass(frozen=True)
class Scatter(ViewBlock):
    kind = "scatter"
    left: ClassVar[int] = 58
    right: ClassVar[int] = 384
    top: ClassVar[int] = 20
    bottom: ClassVar[int] = 260

    title: str
    x: Scale
    y: Scale
    marks: Sequence[Mark]
    strokes: Sequence[Stroke]
    legend: Mapping[str, str]
    """For each look, what it stands for."""
    caption: str

    def place(self, point: Point) -> Point:
        x = self.left + (self.right - self.left) * self.x.share(point[0])
        return round(x, 1), round(self.bottom - (self.bottom - self.top) * self.y.share(point[1]), 1)
