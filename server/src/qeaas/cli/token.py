"""`qeaas token`."""

import argparse
import sys

from qeaas.cli.options import add_settings, open_state, settings_from
from qeaas.state.enrolment import device_name, new_token


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="what to call it in `devices` and `revoke`")
    parser.add_argument("--force", action="store_true", help="replace an enrolled name")
    add_settings(parser, ["state"])


def run(args: argparse.Namespace) -> int:
    device, token = new_token(device_name(args.name))
    settings = settings_from(args)
    with open_state(settings) as state, state.registry.enrolling([device], replace=args.force):
        print(token, flush=True)
    print("Only the token's hash is stored, so it cannot be shown again.", file=sys.stderr)
    return 0
