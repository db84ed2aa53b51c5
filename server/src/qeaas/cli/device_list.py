"""A list of device names: one a line, or a table with a column headed `name`.

A line that a person could read either way is refused, with the way to settle it.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from qeaas.cli.spreadsheet import Line, Mistake, delimiter_of, from_cell, rows
from qeaas.errors import QeaasError
from qeaas.state.enrolment import device_name
from qeaas.textfile import MIB, read_text

MOST_BYTES = 64 * MIB
MOST_LINES = 1 << 20  # as many as a spreadsheet has
_HEADING_WITHIN = 50

# The best heading for the column of names comes first.
_HEADINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(device[\s_-]*)?names?",
        r"devices?",
        r"(host|board|node|sensor)[\s_-]*names?",
    )
]
_WORD = r"(host|board|node|sensor|device|unit|asset|serial|label|tag|mac|address|number|id|no|list)"
_PERHAPS_HEADING = re.compile(
    rf"({_WORD}s?[\s_.#-]*)+|(.*[\s_-])?(host)?names?(\W.*)?|.*:", re.IGNORECASE
)
_TOTAL = re.compile(r"((grand|sub)\s?)?(totals?|sum|count)(:.*|\s\d.*)?|\(?\d+ (devices|rows)\)?")
_MARKUP = re.compile(r"([-*\N{BULLET}]|\d+[.)])\s.*|.*\s#\s.*|.*\S\s{2,}\S.*|[\[{'].*")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")
_SETTLE = "If it is a name, put a line `name` at the top of the list. If not, remove it."

Remark = Callable[[str], None]


def read_names(path: Path, remark: Remark = lambda _: None) -> list[str]:
    """`remark` is told which lines held text but no name."""
    text = read_text(path, MOST_BYTES).replace("\ufeff", "")  # joined files have several BOMs
    if text.count("\n", 0, -1) >= MOST_LINES:
        raise QeaasError(f"{path} is too long: the limit is {MOST_LINES:,} lines. Split it.")
    found: dict[str, int] = {}
    passed: list[int] = []
    try:
        for number, cell in _cells(text.split("\n"), passed):
            name = _name(number, cell)
            if found.setdefault(name, number) != number:
                raise Mistake(number, f"{name!r} is on line {found[name]} too.")
    except Mistake as mistake:
        raise QeaasError(f"{path}, line {mistake.args[0]}: {mistake.args[1]}") from None
    if not found:
        raise QeaasError(f"{path} names no device. Write one name a line.")
    if passed:
        some = ", ".join(map(str, sorted(passed)[:10])) + (" and more" if passed[10:] else "")
        remark(f"{path}: passed over as a title, heading or comment: line {some}.")
    return list(found)


def _name(number: int, cell: str) -> str:
    if _ROUNDED.fullmatch(cell):
        raise Mistake(number, f"a spreadsheet has rounded {cell}. Format the column as text.")
    try:
        return device_name(from_cell(cell))
    except QeaasError as error:
        raise Mistake(number, str(error)) from None


def _cells(lines: list[str], passed: list[int]) -> Iterator[tuple[int, str]]:
    """Give each name with its line, and add to `passed` the lines that have other text."""
    top = list(_top(lines))
    if (heading := _heading(top)) is None:
        sample = "".join(line.text for line in top if not _is_comment(line))
        return _plain(list(_data(rows(lines, delimiter_of(sample)), 1, passed)))
    passed += [line.number for line in top if line.number <= heading.number]
    body = rows(lines, delimiter_of(lines[heading.number - 1]), heading.number)
    return _column(heading, _data(body, len(heading.filled), passed), passed)


def _top(lines: list[str]) -> Iterator[Line]:
    """Give the first rows, each split by itself, since a title has no delimiter to go by."""
    after_gap, count = False, 0
    for number, text in enumerate(lines, start=1):
        whole = text.replace('"', "") if text.count('"') % 2 else text
        try:
            row = next(rows([whole], delimiter_of(text)), None) if text else None
        except Mistake as mistake:
            raise Mistake(number, mistake.args[1]) from None
        if row:
            yield Line(number, text.strip(), row.cells, after_gap)
            if (count := count + (not _is_comment(row))) == _HEADING_WITHIN:
                return
        after_gap = row is None


def _heading(top: list[Line]) -> Line | None:
    """What stands above a heading must be plainly a title: narrower, or set off by a gap."""
    lines = [line for line in top if not _is_comment(line)]
    headed = [line for line in lines if _rank(line.cells) is not None]
    tables = [line for line in headed if len(line.filled) > 1]
    if not tables:  # in one column, only a word such as `name` is no device's name
        first = [line for line in headed if line is lines[0]]
        headed = [line for line in headed if "name" in line.text.lower()] or first
    if not (heading := next(iter(tables or headed), None)):
        return None
    above = lines[: lines.index(heading)]
    set_off = heading.after_gap and len(above) <= 3
    if set_off or all(len(line.filled) < len(heading.filled) for line in above):
        return heading
    raise Mistake(
        heading.number,
        f"{heading.text[:80]!r} could be a heading, and the lines above it a title or more "
        "devices. Make the heading `name` the first line.",
    )


def _rank(cells: list[str]) -> int | None:
    ranks = (rank for rank, words in enumerate(_HEADINGS) if any(map(words.fullmatch, cells)))
    return next(ranks, None)


def _is_comment(line: Line) -> bool:
    """A cell that is only # heads a column of numbers, and # before a digit is a number's sign."""
    return bool(re.match(r"#(?![0-9]|[,;\t|]+\w)", line.text))


def _data(lines: Iterator[Line], width: int, passed: list[int]) -> Iterator[Line]:
    for line in lines:
        is_comment = _is_comment(line)
        if width == 1:
            doubtful = line.text.startswith("#") and not is_comment
        else:
            doubtful = is_comment and len(line.cells) >= width and line.text[1:2].strip("# ") != ""
        if doubtful:
            raise Mistake(
                line.number,
                f"{line.text[:80]!r} could be a name or a comment. Put a name in double quotes, "
                "or a space after the # of a comment.",
            )
        if is_comment:
            passed.append(line.number)
        else:
            yield line


def _column(heading: Line, lines: Iterator[Line], passed: list[int]) -> Iterator[tuple[int, str]]:
    rank = _rank(heading.cells)
    column, *rivals = (at for at, cell in enumerate(heading.cells) if _rank([cell]) == rank)
    if rivals:
        raise Mistake(heading.number, "two columns could hold the names. Head only one `name`.")
    title = heading.cells[column]
    for line, following in itertools.pairwise(itertools.chain(lines, [None])):
        assert line is not None
        name = line.cells[column] if column < len(line.cells) else ""
        if line.filled == heading.filled and (len(line.filled) > 1 or "name" in title.lower()):
            passed.append(line.number)  # the heading again, where two files were joined
        elif any(line.cells[len(heading.cells) :]):
            raise Mistake(line.number, "this row has more columns than the heading.")
        elif name == title or (rank and _rank([name]) == 0):
            raise Mistake(line.number, f"{name!r} could be a name or the heading again. {_SETTLE}")
        elif following is None and _is_footer(line, len(heading.filled)):
            raise Mistake(
                line.number,
                f"{line.text[:80]!r} could be a device, or a total or a note. If it is a device, "
                "move it further up. If not, remove it.",
            )
        else:
            yield line.number, name


def _is_footer(line: Line, width: int) -> bool:
    stands_apart = line.after_gap and (len(line.filled) < width or " " in line.filled[0])
    return stands_apart or bool(_TOTAL.fullmatch(line.filled[0].lower()))


def _plain(lines: list[Line]) -> Iterator[tuple[int, str]]:
    """With no heading to vouch for them, only lines that look like names are taken for names."""
    for line in lines:
        if len(line.filled) > 1:
            raise Mistake(
                line.number, "a list with several columns needs one that is headed `name`."
            )
    names = [line.filled[0] for line in lines]
    for line, name in zip(lines, names, strict=True):
        _name(line.number, name)  # which also keeps long lines from the patterns
        if line is lines[0] and names[1:] and _is_title(name, names[1:], lines[1].after_gap):
            doubt = "be a heading or a title"
        elif line is lines[-1] and names[1:] and _TOTAL.fullmatch(name.lower()):
            doubt = "be a total"
        elif _MARKUP.fullmatch(name):
            doubt = "hold a bullet, a comment or several columns"
        else:
            yield line.number, name
            continue
        raise Mistake(line.number, f"{name!r} could be a name, or {doubt}. {_SETTLE}")


def _is_title(first: str, others: list[str], before_gap: bool) -> bool:
    """Whether the first line is a usual heading, or is worded unlike all the others."""

    def numbered(text: str) -> bool:
        return any(map(str.isdigit, text))

    if _PERHAPS_HEADING.fullmatch(first):
        return True
    if " " in first and before_gap and not any(" " in other for other in others):
        return True
    if len(others) < 2 or not first[0].isupper():
        return False
    if " " in first and not any(" " in other for other in others):
        return True
    return not numbered(first) and (all(map(numbered, others)) or all(map(str.islower, others)))
