"""`qeaas devices`."""

import argparse
import json
import sys
import time
from collections.abc import Iterator

from qeaas.cli.formats import ago, duration, print_table, timestamp
from qeaas.cli.options import REGISTRY, add_settings, open_state, settings_from, typed
from qeaas.modes import Mode
from qeaas.state.model import Row, Scope, Show

_AS_CONFIGURED = object()
_HEADINGS = (
    *("NAME", "MODE", "ID", "ENROLLED", "REVOKED"),
    *("SEEN", "ADDRESS", "REFILLS", "DIRECT", "MIXED", "NOTE"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--silent",
        nargs="?",
        const=_AS_CONFIGURED,
        metavar="TIME",
        type=typed(duration),
        help="only those not heard for this long, as in 15m (default: 24h, or as configured)",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON list")
    add_settings(parser, REGISTRY)


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args)
    if args.silent is _AS_CONFIGURED:
        args.silent = settings.silent_after
    with open_state(settings) as state:
        if args.silent is None:
            rows = state.fleet.page(limit=None).rows
        else:
            rows = state.fleet.page(show=Show.SILENT, limit=None, silent_after=args.silent).rows
    if args.json:
        print(json.dumps(list(map(_for_programs, rows)), indent=2))
    elif rows:
        print_table(_HEADINGS, list(map(_for_people, rows)))
    elif args.silent is None:
        print(
            f"No device is enrolled in {state.registry_name}. See `qeaas enroll`.", file=sys.stderr
        )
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
        "not_rotated": row.not_rotated,
        "likely_clone": row.likely_clone,
        "clone_seen": timestamp(activity.clone_seen),
        "clone_address": activity.clone_address,
        "invitation": row.invitation,
        "mac": row.mac,
        "joined_before_as": row.joined_before_as,
        "joined_again_as": row.joined_again_as,
        "uses": row.uses,
        "used": row.used,
        "expires": timestamp(row.expires),
    }


def _for_people(row: Row) -> tuple[object, ...]:
    activity, now = row.activity, time.time()
    seen = "never" if activity.last_seen is None else ago(now - activity.last_seen)
    use = (seen, activity.address, activity.refills, activity.direct_bytes, activity.mixed_bytes)
    return (
        *(row.name, row.mode, row.identity, timestamp(row.enrolled), timestamp(row.revoked)),
        *([None] * len(use) if row.mode is Mode.INVITATION else use),
        "; ".join(_notes(row, now)),
    )


def _notes(row: Row, now: float) -> Iterator[str]:
    activity = row.activity
    if row.uses is not None and row.expires is not None:
        yield f"{row.used} of {row.uses} used"
        if not row.revoked:
            yield f"{'expires' if now < row.expires else 'expired'} {timestamp(row.expires)}"
    if row.mode is Mode.INVITATION and row.revoked:
        yield "closed"
    if row.likely_clone and activity.clone_seen:
        when = ago(now - activity.clone_seen)
        yield f"likely clone: an old key was used {when} from {activity.clone_address}"
    if row.not_rotated:
        yield "not yet rotated"
    if row.joined_before_as:
        yield f"joined before as {row.joined_before_as}"
    if row.joined_again_as:
        yield f"joined again as {row.joined_again_as}"
    if row.scope is not Scope.ALL:
        yield f"{row.scope} only"
    if row.keys > 1:
        yield f"{row.keys} keys work"
    if activity.refused_at is not None:
        yield f"refused {ago(now - activity.refused_at)}: {activity.refusal}"
