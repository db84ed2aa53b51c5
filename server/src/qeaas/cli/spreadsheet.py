"""Rows as editors and spreadsheets save them, and cells that a spreadsheet takes for text."""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

_DELIMITERS = ",;\t|"
_FORMULA = re.compile(r"'*[=+\-@]")
# A Markdown fence, Excel's line that names the delimiter, and the rule under a heading
_DECORATION = re.compile(r"```.*|sep=.?|[|:+ ]*[-=]{2}[-=|:+ ]*")


class Mistake(Exception):
    """A line number, and what is wrong there."""


class Line(NamedTuple):
    """One row, which starts on line `number` and has `text` there."""

    number: int
    text: str
    cells: list[str]
    after_gap: bool

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def delimiter_of(text: str) -> str:
    return max(_DELIMITERS, key=text.count)


def rows(lines: list[str], delimiter: str, start: int = 0) -> Iterator[Line]:
    """Leaves out empty rows and decoration. A quote in a line that starts with # ends with it."""
    rest = itertools.chain(itertools.islice(lines, start, None), [""])
    number, after_gap = start, False
    for line in rest:
        number += 1
        text = line.strip()
        if _DECORATION.fullmatch(text):
            continue
        source = [line] if text.startswith("#") else itertools.chain([line], rest)
        reader = csv.reader(
            (f"{part}\n" for part in source), delimiter=delimiter, skipinitialspace=True
        )
        try:
            cells = [cell.strip() for cell in next(reader)]
            if reader.line_num > 1:  # a cell of several lines, or a stray quote that swallows rows
                spanned = lines[number - 1 : number - 1 + reader.line_num]
                list(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise Mistake(
                number, f"a quote is not closed, or a cell is too long ({error})."
            ) from None
        if any(cells):
            yield Line(number, text, cells, after_gap)
        after_gap = not any(cells)
        number += reader.line_num - 1


def as_cell(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    if _FORMULA.match(text):
        text = f"'{text}"
    if text.startswith("#") or any(character in text for character in f'"{_DELIMITERS}'):
        text = '"{}"'.format(text.replace('"', '""'))
    return text


def from_cell(cell: str) -> str:
    """Undo the apostrophe of `as_cell`, and the ="007" by which exports keep leading zeros."""
    if cell.startswith("'") and _FORMULA.match(cell):
        return cell[1:]
    return match[1] if (match := re.fullmatch(r'="([^"]*)"', cell)) else cell
