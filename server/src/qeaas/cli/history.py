"""`qeaas history`."""

import argparse
import json
import sys

from qeaas.cli.formats import print_table, timestamp
from qeaas.cli.options import REGISTRY, add_settings, open_state, settings_from
from qeaas.errors import QeaasError
from qeaas.state.enrolment import spelling

_COLUMNS = ("time", "event", "name", "detail")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="NAME", help="only this device, invitation or source"
    )
    parser.add_argument("--json", action="store_true", help="print a JSON list")
    add_settings(parser, REGISTRY)


def run(args: argparse.Namespace) -> int:
    name = None if args.name is None else spelling(args.name)
    with open_state(settings_from(args)) as state:
        events = state.fleet.history(name) if (name or "").isprintable() else []
    if name is not None and not events:
        raise QeaasError(f"The history in {state.registry_name} has nothing on {name!r}.")
    rows = [(timestamp(event.at), event.what, event.name, event.detail) for event in events]
    if args.json:
        print(json.dumps([dict(zip(_COLUMNS, row, strict=True)) for row in rows], indent=2))
    elif rows:
        print_table([column.upper() for column in _COLUMNS], rows)
    else:
        print(f"Nothing has happened in {state.registry_name} yet.", file=sys.stderr)
    return 0
