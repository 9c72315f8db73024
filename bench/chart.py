"""Bar charts, for the terminal and as SVG."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

DOCS = Path(__file__).resolve().parent.parent / "docs"
WIDTH = 720
ROW_HEIGHT = 22
LABEL_WIDTH = 230
BAR_WIDTH = 270
COLOURS = ["#3572a5", "#d9822b"]


@dataclass
class Bar:
    label: str
    value: float
    note: str = ""

    def figure(self, unit: str) -> str:
        digits = 0 if self.value >= 100 else 1 if self.value >= 10 else 2
        return f"{self.value:,.{digits}f} {unit}" + (f" ({self.note})" if self.note else "")


@dataclass
class Chart:
    title: str
    unit: str
    bars: list[Bar]

    def length(self, bar: Bar, longest: int) -> int:
        return max(1, round(longest * bar.value / (max(b.value for b in self.bars) or 1)))

    def text(self) -> str:
        width = max(len(bar.label) for bar in self.bars)
        rows = [
            f"  {bar.label:{width}}  {'█' * self.length(bar, 30):30}  {bar.figure(self.unit)}"
            for bar in self.bars
        ]
        return "\n".join([self.title, *rows])

    def description(self) -> str:
        """The figures, for those who cannot see the picture."""
        return "; ".join(f"{bar.label}: {bar.figure(self.unit)}" for bar in self.bars)

    def colour(self, bar: Bar) -> str:
        """Labels such as "4MB, aset" form series, by what follows the comma."""
        series = list(dict.fromkeys(b.label.partition(", ")[2] for b in self.bars))
        return COLOURS[series.index(bar.label.partition(", ")[2]) if len(series) == 2 else 0]

    def svg(self, footer: str) -> str:
        height = ROW_HEIGHT * (len(self.bars) + 3)
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"',
            ' font-family="sans-serif" font-size="12" fill="#222">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            f'<text x="10" y="20" font-size="14" font-weight="bold">{escape(self.title)}</text>',
        ]
        for row, bar in enumerate(self.bars):
            y = ROW_HEIGHT * (row + 2) + 4
            length = self.length(bar, BAR_WIDTH)
            parts.append(
                f'<text x="{LABEL_WIDTH - 8}" y="{y}" text-anchor="end">{escape(bar.label)}</text>'
                f'<rect x="{LABEL_WIDTH}" y="{y - 12}" width="{length}" height="16" '
                f'fill="{self.colour(bar)}"/><text x="{LABEL_WIDTH + length + 6}" y="{y}">'
                f"{escape(bar.figure(self.unit))}</text>"
            )
        parts.append(f'<text x="10" y="{height - 10}" fill="#666">{escape(footer)}</text></svg>\n')
        return "\n".join(parts)

    def publish(self, name: str) -> None:
        """Replace the manual's chart of this name, and its figures in words."""
        (DOCS / f"charts/{name}.svg").write_text(self.svg(machine()))
        picture = f"![{self.description()}](charts/{name}.svg)"
        for page in (DOCS / "tuning.md", DOCS / "performance.md"):
            text = re.sub(rf"!\[.*\]\(charts/{name}\.svg\)", lambda _: picture, page.read_text())
            page.write_text(text)


def machine() -> str:
    models = re.findall(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    cores = len(os.sched_getaffinity(0))
    kernel = platform.release().split("-")[0]
    return (
        f"Medians on {cores} cores of {models[0] if models else platform.machine()}, Linux {kernel}"
    )
