"""The TOML file: one key for each flag of `qeaas serve`."""

import contextlib
import dataclasses
import difflib
import os
import re
import tomllib
from pathlib import Path, PureWindowsPath
from typing import Any

from qeaas.errors import QeaasError
from qeaas.logs import without_passwords
from qeaas.settings import Settings
from qeaas.textfile import KIB, read_text

FIELDS = {field.name: field for field in dataclasses.fields(Settings)}

MOST_BYTES = 64 * KIB

# Comments and other strings are matched only so that what is inside them is passed over.
_PIECE = re.compile(
    r"""
    \#.* | '{3}[\s\S]*?'{3,5} | '[^'\n]*' | "{3}(?:[^\\]|\\[\s\S])*?"{3,5}
    | (?P<string> "(?:[^"\\\n]|\\.){0,4096}+" (?=[^\S\n]*(?:[,\]}=.\#\n]|\Z)) | "[^"\n]*" )
    | (?P<pasted> \xa0 | ^```.* )
    """,
    re.VERBOSE | re.MULTILINE,
)


class ConfigError(QeaasError):
    """The configuration file has a mistake."""


def read_config(path: Path) -> dict[str, Any]:
    """Give the settings that the file names. Its relative paths start from its own folder."""
    text = read_text(path, MOST_BYTES)
    try:
        table = tomllib.loads(_PIECE.sub(_as_meant, text))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from None
    values = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        try:
            if name in values:
                raise ValueError("is given twice")
            values[name] = _parse(name, value, path.parent)
        except ValueError as error:
            mistake = without_passwords(f"{key!r} {error}.")
            raise ConfigError(f"{path}{_line_of(key, text)}: {mistake}") from None
    return values


def _as_meant(piece: re.Match[str]) -> str:
    r"""Read "C:\new\table" as the path that it is, where TOML sees a line feed and a tab."""
    if piece["pasted"]:  # what comes along from a web page
        return " "
    if string := piece["string"]:
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if min(tomllib.loads(f"text = {string}")["text"], default=" ") >= " ":
                return string
        return string.replace("\\", "/")
    return piece[0]


def _parse(name: str, value: object, folder: Path) -> object:
    if name not in FIELDS:
        if isinstance(value, dict):
            raise ValueError("is a table, but settings stand at the top of the file")
        close = difflib.get_close_matches(name.lower(), FIELDS, n=1)
        hint = f"did you mean {close[0].replace('_', '-')}" if close else "see qeaas serve --help"
        raise ValueError(f"is not a setting ({hint})")
    if not isinstance(FIELDS[name].default, tuple):
        return _parse_one(name, value, folder)
    if value == [] and FIELDS[name].default:
        raise ValueError("must not be empty")
    items = value if isinstance(value, list) else [value]
    return tuple(_parse_one(name, item, folder) for item in items)


def _parse_one(name: str, value: object, folder: Path) -> object:
    parse = FIELDS[name].metadata["parse"]
    if parse is None:
        if not isinstance(value, bool):
            raise ValueError(f"must be true or false, not {value!r}")
        return value
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"must be one number or one quoted text, not {value!r}")
    try:
        parsed = parse(str(value).strip())
    except ValueError as error:
        raise ValueError(f"must be {error}, not {value!r}") from None
    if not isinstance(parsed, Path):
        return parsed
    if (windows := PureWindowsPath(str(value))).drive and not parsed.is_absolute():
        raise ValueError(f"names a Windows drive, which this system does not have: {windows}")
    # A file from Windows, or for 1.0.0, has backslashes between folders. What exists settles it.
    written, divided = folder / parsed, folder / parse(str(value).strip().replace("\\", "/"))
    return divided if os.path.lexists(divided) and not os.path.lexists(written) else written


def _line_of(key: str, text: str) -> str:
    start = re.compile(rf"""\s*\[*\s*["']?{re.escape(key)}["']?\s*[=.\]]""")
    lines = enumerate(text.split("\n"), start=1)
    return next((f", line {number}" for number, line in lines if start.match(line)), "")
