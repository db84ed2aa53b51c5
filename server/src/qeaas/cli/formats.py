"""Times and tables, as the commands read and print them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

_UNITS = {"w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}


def duration(text: str) -> float:
    """Read 90s, 15m, 24h, 30d or 2w as seconds."""
    if not (match := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([wdhms])", text.strip())):
        raise ValueError("a number and one of the units s, m, h, d and w, as in 24h")
    return float(match[1]) * _UNITS[match[2]]


def timestamp(seconds: float | None) -> str | None:
    return None if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def ago(seconds: float) -> str:
    """Say how long ago something was, given its age."""
    unit = next((unit for unit in "dhm" if seconds >= 2 * _UNITS[unit]), "s")
    return f"{int(max(seconds, 0) // _UNITS[unit])}{unit} ago"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 20) -> str:
    rest = f" and {len(names) - most:,} more" if names[most:] else ""
    return ", ".join(map(repr, names[:most])) + rest


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = [headings, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _cell(value: object) -> str:
    """A reason may quote a peer or a source, and must not steer the terminal."""
    text = "-" if value in (None, "") else str(value)
    return text if text.isprintable() else repr(text)[1:-1]
