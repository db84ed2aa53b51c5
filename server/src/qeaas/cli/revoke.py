"""`qeaas revoke`."""

import argparse

from qeaas.cli.options import REGISTRY, add_settings, open_state, settings_from
from qeaas.modes import Mode
from qeaas.state.enrolment import device_name
from qeaas.state.model import Device


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="+",
        metavar="NAME",
        help="a device, token or invitation, or an identity in the log",
    )
    add_settings(parser, REGISTRY)


def run(args: argparse.Namespace) -> int:
    names = list(map(device_name, args.names))
    with open_state(settings_from(args)) as state:
        devices = state.registry.revoke(names)
    for line in dict.fromkeys(map(_outcome, devices)):
        print(line)
    return 0


def _outcome(device: Device) -> str:
    if device.replaced:
        return (
            f"That is an old key of {device.name!r}, and is refused already. "
            "To revoke the new key too, give the name."
        )
    if device.mode is Mode.INVITATION:
        if device.revoked:
            return f"The invitation {device.name!r} was closed already."
        return f"Closed the invitation {device.name!r}. The boards that have joined go on working."
    if device.revoked:
        return f"{device.name!r} was revoked already."
    return f"Revoked {device.name!r}. A running server closes its connections within seconds."
