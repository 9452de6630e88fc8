"""The papers' figures: recovery against looks, finds against time, and either against what was varied."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from manyseek.bench.statistics import FEWEST_FOR_INTERVALS, Row, bounds, found_by, recovery
from manyseek.bench.tables import Outcomes
from manyseek.bench.variants import SETTINGS, Variant
from manyseek.terrain.grid import Floats

Styles = Mapping[str, dict[str, Any]]

_MOST_COLUMNS = 4
_LOOK: dict[Any, Any] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
}


def draw_figures(rows: Sequence[Row], outcomes: Outcomes, folder: Path) -> None:
    labels = dict.fromkeys(row["policy"] for row in rows)
    styles = {
        label: {"color": colormaps["tab10"](index % 10), "linestyle": ["-", "--", ":"][index // 10 % 3]}
        for index, label in enumerate(labels)
    }
    with rc_context(_LOOK):
        if "looks_to_50" in rows[0]:
            _save(_recovery(outcomes, styles, belief=False), styles, folder / "recovery.png")
            _save(_recovery(outcomes, styles, belief=True), styles, folder / "recovery-by-belief.png")
        else:
            _save(_found(outcomes, styles), styles, folder / "found.png")
        for key in SETTINGS:
            if figure := _against(key, rows, outcomes, styles):
                _save(figure, styles, folder / f"against-{key.replace('_', '-')}.png")


def _recovery(outcomes: Outcomes, styles: Styles, belief: bool) -> Figure:
    y_label = f"Full recovery, by {'the belief' if belief else 'own estimate'}"
    figure, panels = _panels(list(outcomes), "Looks by the team", y_label)
    for axes, by_policy in zip(panels, outcomes.values(), strict=True):
        for label, trials in by_policy.items():
            shares = recovery(trials, belief)
            _curve(axes, np.arange(1.0, shares.shape[1] + 1), shares, styles[label], len(trials))
    return figure


def _found(outcomes: Outcomes, styles: Styles) -> Figure:
    figure, panels = _panels(list(outcomes), "Minutes", "Targets found")
    for axes, by_policy in zip(panels, outcomes.values(), strict=True):
        # The slowest few finds would squeeze the rest into a corner.
        finds_s = [t for trials in by_policy.values() for o in trials for t in o.find_times_s if t is not None]
        times_s = np.linspace(0, np.percentile(finds_s or [60], 98), 200)
        for label, trials in by_policy.items():
            _curve(axes, times_s / 60, found_by(trials, times_s), styles[label], len(trials))
    return figure


def _against(key: str, rows: Sequence[Row], outcomes: Outcomes, styles: Styles) -> Figure | None:
    """A panel for each group of scenarios that differ in `key` alone."""
    groups: defaultdict[Variant, dict[str, float]] = defaultdict(dict)
    for variant in outcomes:
        if (value := dict(variant.changes).get(key)) is not None:
            groups[variant.without(key)][str(variant)] = value
    series = {variant: values for variant, values in groups.items() if len(values) > 1}
    if not series:
        return None
    by_looks = "looks_to_50" in rows[0]
    name = "looks_to_50" if by_looks else "mean_find_time_s"
    y_label = "Looks to 50% full recovery" if by_looks else "Mean time to find, s"
    most_looks = max(len(trials[0].recovered) for by_policy in outcomes.values() for trials in by_policy.values())
    if by_looks and any(row[name] is None for row in rows):
        y_label += f"\n(▲: not within {most_looks})"
    figure, panels = _panels(list(series), SETTINGS[key].title, y_label)
    for axes, values in zip(panels, series.values(), strict=True):
        for label, style in styles.items():
            points = [
                [values[row["scenario"]], row[name], row[f"{name}_low"], row[f"{name}_high"]]
                for row in rows
                if row["policy"] == label and row["scenario"] in values
            ]
            x, y, low, high = np.array(sorted(points, key=lambda point: point[0]), float).reshape(-1, 4).T
            axes.plot(x, y, marker="o", markersize=4, **style)
            if by_looks:  # a policy that never gets there must not vanish from the figure
                axes.plot(x, np.where(np.isnan(y), most_looks, np.nan), "^", color=style["color"])
                high = np.nan_to_num(high, nan=most_looks)
            axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)
        axes.set(xticks=sorted(values.values()), ylim=(0, None))
    return figure


def _panels(variants: Sequence[Variant], x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    rows = -(-len(variants) // _MOST_COLUMNS)
    columns = -(-len(variants) // rows)
    figure = Figure(figsize=(max(4 * columns, 5) + 2, 3.4 * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1, title=str(v)) for index, v in enumerate(variants)]
    for index, axes in enumerate(panels):
        axes.set(xlabel=x_label, ylabel="" if index % columns else y_label)
        axes.grid(alpha=0.25)
    return figure, panels


def _curve(axes: Axes, x: Floats, shares: Floats, style: dict[str, Any], trials: int) -> None:
    axes.plot(x, shares[0], **style)
    if trials >= FEWEST_FOR_INTERVALS:
        axes.fill_between(x, *bounds(shares), color=style["color"], alpha=0.15, linewidth=0)
    axes.set(xlim=(0, x[-1]), ylim=(-0.02, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _save(figure: Figure, styles: Styles, path: Path) -> None:
    lines = [Line2D([], [], **style) for style in styles.values()]
    figure.legend(lines, list(styles), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=200)
