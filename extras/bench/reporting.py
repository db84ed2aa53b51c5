"""The flags, tables and plots that the server-side benchmarks share."""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def make_parser(description: str | None, *, plots: bool = False) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--quick", action="store_true", help="a smoke test, too short to trust")
    if plots:
        parser.add_argument("--plots", type=Path, metavar="DIR", help="write plots there")
    return parser


def report(results: Mapping[str, Any], *, as_json: bool) -> None:
    """Print figures by name, and each list of rows as a table."""
    if as_json:
        print(json.dumps(results))
        return
    for name, value in results.items():
        if isinstance(value, list):
            _print_table(value)
        else:
            print(f"{name}: {_cell(value)}")


def _print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    if not rows:
        return
    lines = [list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.rjust, line, widths)))
    print()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return str(value)


@contextmanager
def plot(path: Path, width: float, height: float) -> Iterator[Any]:
    """Give axes to draw on, and save them as a small SVG."""
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained")
    yield figure.subplots()
    path.parent.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "qentropy"}):
        figure.savefig(path, metadata={"Date": None})
