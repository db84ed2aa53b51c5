"""`qeaas devices`."""

import argparse
import json
import sys
from datetime import UTC, datetime

from qeaas.cli.options import add_settings, open_state, settings_from
from qeaas.modes import Mode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON list")
    add_settings(parser, ["state"])


def run(args: argparse.Namespace) -> int:
    with open_state(settings_from(args)) as state:
        rows = [
            {
                "name": device.name,
                "mode": device.mode,
                "id": device.identity if device.mode is Mode.KEY else None,
                "enrolled": _time(device.enrolled),
                "revoked": _time(device.revoked),
            }
            for device in state.registry.devices()
        ]
    if args.json:
        print(json.dumps(rows, indent=2))
    elif rows:
        table = [[key.upper() for key in rows[0]]]
        table += [[value or "-" for value in row.values()] for row in rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for line in table:
            print("  ".join(map(str.ljust, line, widths)).rstrip())
    else:
        print(f"No device is enrolled in {state.path}. See `qeaas enroll`.", file=sys.stderr)
    return 0


def _time(seconds: int | None) -> str | None:
    return None if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
