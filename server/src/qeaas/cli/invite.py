"""`qeaas invite`."""

import argparse
import time

from qeaas.cli import lines
from qeaas.cli.formats import counted, duration, timestamp
from qeaas.cli.handover import hand_over
from qeaas.cli.options import REGISTRY, add_settings, open_state, settings_from, typed
from qeaas.settings import whole_number
from qeaas.state.enrolment import invitation_name

MOST_USES = 1_000_000
_LONGEST = "36500d"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="each board is named this, plus its MAC address")
    add(
        "--uses",
        metavar="N",
        type=typed(whole_number(1, MOST_USES)),
        default=100,
        help="how many boards may join (default: 100)",
    )
    add(
        "--expires",
        metavar="TIME",
        type=typed(_lifetime),
        default="30d",
        help="for how long they may join, as in 12h or 2w (default: 30d)",
    )
    lines.add_line_options(parser)
    add("--force", action="store_true", help="replace an open invitation and real credentials")
    add_settings(parser, [*REGISTRY, "ca_algorithm"])


def run(args: argparse.Namespace) -> int:
    lines.check_line_options(args)
    name, settings = invitation_name(args.name), settings_from(args)
    with open_state(settings, create=True) as state:
        enroller = lines.enroller_for(args, settings, state)
        key, expires = lines.kem_key(state), time.time() + args.expires
        invitation, credentials = enroller.invitation(name, key, args.uses, expires)
        deliver = lines.deliver_line(args, credentials, small=False)
        hand_over(state.registry, [invitation], deliver, replace=args.force)
        lines.say(
            f"Invited up to {counted(args.uses, 'board')} as {name!r}, until {timestamp(expires)}, "
            f"to {lines.place(enroller)}."
        )
        lines.say("Whoever has the line or the firmware can join. The line cannot be shown again.")
        lines.advise(args, state, enroller)
    return 0


def _lifetime(text: str) -> float:
    if not 0 < (seconds := duration(text)) <= duration(_LONGEST):
        raise ValueError(f"more than 0s, and at most {_LONGEST}")
    return seconds
