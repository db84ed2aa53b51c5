"""`qeaas revoke`."""

import argparse

from qeaas.cli.options import add_settings, open_state, settings_from
from qeaas.state.enrolment import device_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a device or a token")
    add_settings(parser, ["state"])


def run(args: argparse.Namespace) -> int:
    name = device_name(args.name)
    with open_state(settings_from(args)) as state:
        state.registry.revoke(name)
    print(f"Revoked {name!r}. A running server closes its connections within seconds.")
    return 0
