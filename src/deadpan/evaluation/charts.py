"""Draw charts with matplotlib, as SVG and PDF files whose bytes depend only on the data."""

import re
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from typing import Any, NamedTuple

import matplotlib.figure
import matplotlib.style
from matplotlib.axes import Axes

from deadpan.evaluation.figures import BarChart, Figure, IntervalChart, LineChart, format_value

INK = "#1d232a"  # the page replaces it with the text colour, for dark mode
COLORS = ("#3b82c4", "#e07b2a", "#2f9e6e", "#b162c9", "#d9536a", "#a3962b", "#22a5b3", "#8793a1")  # for both modes
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
LINE_STYLES = ("solid", "dashed", "dotted", "dashdot")
WIDTH_INCHES = 3.9
MAX_MARKED_POINTS = 12
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": INK,
    "ytick.color": INK,
    "grid.color": INK,
    "grid.alpha": 0.1,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
}


class RenderedChart(NamedTuple):
    """The contents of a chart's two files."""

    svg: str
    pdf: bytes

    def get_inline_svg(self) -> str:
        """Return an `<svg>` element that takes the page's colours and has no ids but those that it references."""
        element = self.svg[self.svg.index("<svg") :]
        element = re.sub(r'<g id="background">.*?</g>|<metadata>.*?</metadata>', "", element, flags=re.DOTALL)
        return re.sub(r'<g id="[^"]*"', "<g", element).replace(INK, "currentColor")


def render_chart(chart: Figure, method_names: Sequence[str], salt: str) -> RenderedChart:
    """Draw a chart.

    Args:
        chart: A `BarChart`, an `IntervalChart` or a `LineChart`.
        method_names: All listed methods. Each has the same colour and marker in every chart.
        salt: A string unique to this chart in the page, from which the ids of its SVG elements are derived.
    """
    with matplotlib.style.context(["default", STYLE | {"svg.hashsalt": salt}]):  # ignores the user's matplotlibrc
        figure = matplotlib.figure.Figure(layout="constrained")
        figure.patch.set_gid("background")
        axes = figure.add_subplot(facecolor="none")
        match chart:
            case BarChart():
                height = draw_bars(axes, chart, method_names)
            case IntervalChart():
                height = draw_intervals(axes, chart, method_names)
            case LineChart():
                height = draw_lines(axes, chart, method_names)
            case _:
                raise TypeError(f"Expected a chart, got {type(chart).__name__}.")
        height += add_legend(figure, axes)
        longest_label = max((len(label.get_text()) for label in axes.get_yticklabels()), default=0)
        figure.set_size_inches(max(WIDTH_INCHES, 2.6 + 0.075 * longest_label), height)

        svg, pdf = BytesIO(), BytesIO()
        figure.savefig(svg, format="svg", metadata={"Title": chart.title, "Date": None, "Creator": None})
        figure.set_layout_engine(None)  # the layout is already computed
        pdf_metadata = {"Title": chart.title, "CreationDate": None, "Creator": None, "Producer": None}
        figure.savefig(pdf, format="pdf", metadata=pdf_metadata)
    return RenderedChart(svg.getvalue().decode(), pdf.getvalue())


def get_series_style(name: str, series_names: Sequence[str], method_names: Sequence[str]) -> dict[str, Any]:
    """Return the label, colour, marker and line style of a series."""
    index = method_names.index(name) if name in method_names else series_names.index(name)
    return {
        "label": name,
        "color": COLORS[index % len(COLORS)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": LINE_STYLES[index // len(COLORS) % len(LINE_STYLES)],
    }


def add_legend(figure: matplotlib.figure.Figure, axes: Axes) -> float:
    """Add a legend below the axes if a series is named, and return its height in inches."""
    labels = axes.get_legend_handles_labels()[1]
    if not labels:
        return 0
    column_count = max(1, min(len(labels), 44 // (max(map(len, labels)) + 6)))
    figure.legend(loc="outside lower center", ncols=column_count, columnspacing=1, handlelength=1.5, handletextpad=0.5)
    return 0.1 + 0.2 * -(-len(labels) // column_count)


def set_categories(axes: Axes, series: Mapping[str, Mapping[str, Any]]) -> tuple[list[str], float]:
    """Label the vertical axis with the categories, and return them with the chart's height in inches."""
    categories = list(dict.fromkeys(category for values in series.values() for category in values))
    axes.set_yticks(range(len(categories)), categories)
    axes.set_ylim(len(categories) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return categories, 0.6 + len(categories) * (0.16 + 0.1 * len(series))


def iterate_offsets(series_count: int) -> Iterator[float]:
    """Yield the vertical offset of each series within a category, whose height is 1."""
    for index in range(series_count):
        yield (index - (series_count - 1) / 2) * 0.75 / series_count


def draw_bars(axes: Axes, chart: BarChart, method_names: Sequence[str]) -> float:
    """Draw a bar chart, and return its height in inches."""
    categories, height = set_categories(axes, chart.series)
    for offset, (name, values) in zip(iterate_offsets(len(chart.series)), chart.series.items(), strict=True):
        color = get_series_style(name, list(chart.series), method_names)["color"]
        positions = [categories.index(category) + offset for category in values]
        axes.barh(positions, list(values.values()), height=0.7 / len(chart.series), color=color, label=name)
    axes.axvline(0, color=INK, linewidth=0.6)
    axes.set_xlabel(chart.x_label)
    return height


def draw_intervals(axes: Axes, chart: IntervalChart, method_names: Sequence[str]) -> float:
    """Draw an interval chart, and return its height in inches. A single series has its scores printed."""
    categories, height = set_categories(axes, chart.series)
    for offset, (name, scores) in zip(iterate_offsets(len(chart.series)), chart.series.items(), strict=True):
        for index, (category, (score, interval)) in enumerate(scores.items()):
            is_method_category = not name and category in method_names
            style = get_series_style(category if is_method_category else name, list(chart.series), method_names)
            position = categories.index(category) + offset
            axes.plot(interval, [position, position], color=style["color"])
            style.update(label=name if index == 0 else None, linestyle="none")
            axes.plot(score, position, **style)
            if len(chart.series) == 1:
                axes.text(1.03, position, format_value(score), transform=axes.get_yaxis_transform(), va="center")
    if len(chart.series) > 1:
        for index in range(1, len(categories)):
            axes.axhline(index - 0.5, color=INK, alpha=0.1, linewidth=0.8)
    axes.set_xlabel("Macro-F1, with 95% interval")
    return height


def draw_lines(axes: Axes, chart: LineChart, method_names: Sequence[str]) -> float:
    """Draw a line chart, and return its height in inches."""
    if chart.reference_line:
        axes.plot(*zip(*chart.reference_line, strict=True), color=INK, alpha=0.4, linestyle="dashed", linewidth=0.8)
    for name, points in chart.series.items():
        style = get_series_style(name, list(chart.series), method_names)
        if len(points) == 1:
            style |= {"linestyle": "none", "markersize": 7}
        elif len(points) > MAX_MARKED_POINTS:
            style["marker"] = None
        axes.plot(*zip(*points, strict=True), **style)
    if chart.unit_axes:
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid()
    return 3.0
