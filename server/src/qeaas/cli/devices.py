"""`qeaas devices`."""

import argparse
import json
import sys
import time

from qeaas.cli.formats import ago, duration, print_table, timestamp
from qeaas.cli.options import add_settings, open_state, settings_from, typed
from qeaas.state.model import SILENT_AFTER, Row, Scope, Show

_HEADINGS = (
    *("NAME", "MODE", "ID", "ENROLLED", "REVOKED"),
    *("SEEN", "ADDRESS", "REFILLS", "DIRECT", "MIXED", "NOTE"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--silent",
        nargs="?",
        const=SILENT_AFTER,
        metavar="TIME",
        type=typed(duration),
        help="only those that have not been heard for this long, as in 15m or 7d (default: 24h)",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON list")
    add_settings(parser, ["state"])


def run(args: argparse.Namespace) -> int:
    with open_state(settings_from(args)) as state:
        if args.silent is None:
            rows = state.fleet.page(limit=None).rows
        else:
            rows = state.fleet.page(show=Show.SILENT, limit=None, silent_after=args.silent).rows
    if args.json:
        print(json.dumps(list(map(_for_programs, rows)), indent=2))
    elif rows:
        print_table(_HEADINGS, list(map(_for_people, rows)))
    elif args.silent is None:
        print(f"No device is enrolled in {state.path}. See `qeaas enroll`.", file=sys.stderr)
    else:
        print("No device has been silent for that long.", file=sys.stderr)
    return 0


def _for_programs(row: Row) -> dict[str, object]:
    activity = row.activity
    return {
        "name": row.name,
        "mode": row.mode,
        "id": row.identity,
        "enrolled": timestamp(row.enrolled),
        "revoked": timestamp(row.revoked),
        "scope": row.scope,
        "keys": row.keys,
        "last_seen": timestamp(activity.last_seen),
        "address": activity.address,
        "refills": activity.refills,
        "direct_bytes": activity.direct_bytes,
        "mixed_bytes": activity.mixed_bytes,
        "last_error": activity.refusal,
        "last_error_at": timestamp(activity.refused_at),
        "last_error_address": activity.refused_from,
    }


def _for_people(row: Row) -> tuple[object, ...]:
    activity, now = row.activity, time.time()
    notes = []
    if row.scope is not Scope.ALL:
        notes.append(f"{row.scope} only")
    if row.keys > 1:
        notes.append(f"{row.keys} keys work")
    if activity.refused_at is not None:
        notes.append(f"refused {ago(now - activity.refused_at)}: {activity.refusal}")
    return (
        *(row.name, row.mode, row.identity, timestamp(row.enrolled), timestamp(row.revoked)),
        "never" if activity.last_seen is None else ago(now - activity.last_seen),
        *(activity.address, activity.refills, activity.direct_bytes, activity.mixed_bytes),
        "; ".join(notes),
    )
