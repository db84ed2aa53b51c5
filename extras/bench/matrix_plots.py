"""Plots of the matrix. Only a board's rows, which are in time, are added to the network's time."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matrix_rows import PHASES, Row, connections, median, pool_costs
from reporting import plot

_EMULATED = "million instructions (emulated RV32IMC; not time)"


def draw_matrix(rows: Sequence[Row], folder: Path) -> None:
    on_board = rows[0].unit == "us"
    if cases := connections(rows):
        _distribution(cases, on_board, folder / "matrix-distribution.svg")
        _split(cases, on_board, folder / "matrix-split.svg")
    if costs := pool_costs(rows):
        with plot(folder / "pool-cost.svg", 6, 3) as axes:
            axes.plot(
                list(costs), [cost / (1 if on_board else 1e3) for cost in costs.values()], "o-"
            )
            axes.set_xscale("log", base=2)
            axes.set_xticks(list(costs), list(costs))
            axes.set_xlabel("bytes injected, then drawn")
            axes.set_ylabel("microseconds" if on_board else "thousand instructions")
            axes.set_ylim(bottom=0)


def _distribution(cases: Mapping[str, Sequence[Row]], on_board: bool, path: Path) -> None:
    totals = {
        case: [(row.work + row.network_us) / 1e3 if on_board else row.work / 1e6 for row in rows]
        for case, rows in cases.items()
    }
    _boxes(totals, "milliseconds" if on_board else _EMULATED, path)


def _boxes(values: Mapping[str, Sequence[float]], unit: str, path: Path) -> None:
    with plot(path, 8, 5) as axes:
        labels = list(values)
        axes.boxplot(
            [*values.values()], tick_labels=labels, orientation="horizontal", whis=(0, 100)
        )
        axes.invert_yaxis()
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(axis="x", which="both", alpha=0.3)
        axes.set_xlabel(unit)
        axes.set_title("Range, quartiles and median")


def _split(cases: Mapping[str, Sequence[Row]], on_board: bool, path: Path) -> None:
    with plot(path, 8, 5) as axes:
        left = [0.0] * len(cases)
        for column in ("network_us", *PHASES) if on_board else PHASES:
            widths = [median(rows, column) / (1e3 if on_board else 1e6) for rows in cases.values()]
            label = column.removesuffix("_us").replace("_", " ")
            bars = axes.barh(list(cases), widths, left=left, label=label)
            left = [start + width for start, width in zip(left, widths, strict=True)]
        if not on_board:
            waits = [median(rows, "network_us") / 1e3 for rows in cases.values()]
            axes.bar_label(bars, [f"+ {wait:g} ms network" for wait in waits], padding=3, size=8)
        axes.invert_yaxis()
        axes.set_xlim(0, 1.3 * max(left))
        axes.set_xlabel("milliseconds" if on_board else _EMULATED)
        axes.legend(loc="lower right")


def draw_links(links: Mapping[str, Sequence[Row]], folder: Path) -> None:
    waits = {
        f"{link}: {case}": [row.network_us / 1e3 for row in rows]
        for link, all_rows in links.items()
        for case, rows in connections(all_rows).items()
    }
    _boxes(waits, "milliseconds waiting on the simulated link", folder / "matrix-links.svg")
