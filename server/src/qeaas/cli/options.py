"""The flags that are settings, which a TOML file may give instead."""

import argparse
import sys
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from qeaas.config import FIELDS, read_config
from qeaas.settings import Parser, Settings, file_path
from qeaas.state.folder import LastServed, State

REGISTRY = ("state", "registry")
"""The settings of a command that reads or writes devices."""

_PREFIX = "setting_"


def typed(parse: Parser) -> Parser:
    """Make argparse show what the value must be."""

    def convert(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"must be {error}, not {text!r}") from None

    return convert


def add_settings(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    """Add --config, and a flag for each of the named fields of `Settings`."""
    parser.add_argument(
        "--config", metavar="FILE", type=typed(file_path), help="TOML file; flags override it"
    )
    for name in names:
        field = FIELDS[name]
        default, text = field.default, field.metadata["help"]
        options: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        if parse := field.metadata["parse"]:
            options = {"type": typed(parse), "metavar": field.metadata["metavar"]}
            if isinstance(default, tuple):
                options["action"], default = "append", ", ".join(default)
            if default and isinstance(default, str | int):
                text += f" (default: {default})"
        parser.add_argument(
            f"--{name.replace('_', '-')}", dest=_PREFIX + name, help=text, **options
        )


def add_output(parser: argparse.ArgumentParser) -> None:
    """Windows PowerShell's `>` rewrites what passes through it as text, which spoils bytes."""
    text = "write to a new file that only you can read"
    parser.add_argument("--output", metavar="FILE", type=typed(file_path), help=text)


def settings_from(args: argparse.Namespace) -> Settings:
    values = read_config(args.config) if args.config else {}
    for name in FIELDS:
        if (value := getattr(args, _PREFIX + name, None)) is not None:
            values[name] = tuple(value) if isinstance(value, list) else value
    return Settings(**values)


def open_state(settings: Settings, *, create: bool = False) -> closing[State]:
    state = State(settings.state, settings.ca_algorithm, create=create, registry=settings.registry)
    if state.is_new:
        print(
            f"Made a new state folder, {state.path}. A server with another one will not know "
            "these credentials; if that is not meant, see --state.",
            file=sys.stderr,
        )
    return closing(state)


def expected_server(settings: Settings, state: State) -> LastServed:
    """How the server last ran, or, before its first start, how the settings would run it."""
    return state.last_served() or LastServed(
        settings.bind, settings.coaps_port, settings.https_port, has_hardware=False
    )
