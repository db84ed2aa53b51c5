"""`qeaas token`."""

import argparse
import sys
from functools import partial

from qeaas.cli.handover import hand_over
from qeaas.cli.options import REGISTRY, add_output, add_settings, open_state, settings_from
from qeaas.cli.output import write_secret
from qeaas.state.enrolment import device_name, new_token
from qeaas.state.model import Scope


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="what to call it in `devices` and `revoke`")
    parser.add_argument(
        "--scope",
        choices=[scope.value for scope in Scope],
        default=Scope.ALL,
        help="metrics limits it to /metrics (default: all)",
    )
    parser.add_argument("--force", action="store_true", help="replace an enrolled name")
    add_output(parser)
    add_settings(parser, REGISTRY)


def run(args: argparse.Namespace) -> int:
    device, token = new_token(device_name(args.name), Scope(args.scope))
    with open_state(settings_from(args), create=True) as state:
        deliver = partial(write_secret, args.output, f"{token}\n")
        hand_over(state.registry, [device], deliver, replace=args.force)
    print("Only the token's hash is stored, so it cannot be shown again.", file=sys.stderr)
    return 0
