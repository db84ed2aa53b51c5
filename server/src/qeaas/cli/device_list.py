"""A list of device names: one a line, or a table with a column headed `name`."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from qeaas.errors import QeaasError
from qeaas.state.enrolment import device_name
from qeaas.textfile import read_text

_HEADING = re.compile(r"(device[ _-]?)?names?|devices?", re.IGNORECASE)
_DELIMITERS = ",;\t|"


def read_names(path: Path) -> list[str]:
    lines: dict[str, int] = {}
    try:
        for line, cell in _cells(read_text(path)):
            try:
                name = device_name(cell)
            except QeaasError as error:
                raise _Mistake(line, str(error)) from None
            if lines.setdefault(name, line) != line:
                raise _Mistake(line, f"{name!r} is on line {lines[name]} too.")
    except _Mistake as mistake:
        raise QeaasError(f"{path}, line {mistake.args[0]}: {mistake.args[1]}") from None
    if not lines:
        raise QeaasError(f"{path} names no device. Write one name a line.")
    return list(lines)


class _Mistake(Exception):
    """A line number, and what is wrong there."""


def _cells(text: str) -> Iterator[tuple[int, str]]:
    """Give each name with its line. What stands above a heading is a title, and is passed over."""
    lines = text.split("\n")
    for index, line in enumerate(lines):
        delimiter = max(_DELIMITERS, key=line.count)
        cells = [cell.strip().strip('"').strip() for cell in line.split(delimiter)]
        if columns := [at for at, cell in enumerate(cells) if _HEADING.fullmatch(cell)]:
            column = next((at for at in columns if "name" in cells[at].lower()), columns[0])
            for number, row in _rows(lines, index + 1, delimiter):
                if any(cell.strip() for cell in row[len(cells) :]):
                    raise _Mistake(number, "this row has more columns than the heading.")
                name = row[column] if column < len(row) else ""
                if name.strip() != cells[column]:  # the heading again, where two files were joined
                    yield number, name
            return
    for number, row in _rows(lines, 0, max(_DELIMITERS, key=text.count)):
        if any(cell.strip() for cell in row[1:]):
            raise _Mistake(number, "a list with several columns needs one that is headed `name`.")
        yield number, row[0]


def _rows(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    kept = "\n".join(
        "" if line.lstrip().startswith(("#", "```")) else line for line in lines[start:]
    )
    reader = csv.reader(io.StringIO(kept), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                yield start + reader.line_num, row
    except csv.Error as error:
        raise _Mistake(start + reader.line_num, f"{error}.") from None
