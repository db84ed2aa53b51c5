"""`qeaas rotate`."""

import argparse

from qeaas.cli.formats import counted, some_of
from qeaas.cli.options import REGISTRY, add_settings, open_state, settings_from
from qeaas.errors import QeaasError
from qeaas.state.enrolment import device_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="a device, or its identity")
    parser.add_argument("--all", action="store_true", help="every device with an enrolled key")
    add_settings(parser, REGISTRY)


def run(args: argparse.Namespace) -> int:
    if args.all == bool(args.names):
        raise QeaasError("Give either the names of the devices to rotate, or --all.")
    names = None if args.all else list(map(device_name, args.names))
    with open_state(settings_from(args)) as state:
        chosen = state.registry.rotate(names)
    if chosen:
        print(f"Asked {counted(len(chosen), 'device')} to take a new key: {some_of(chosen)}.")
        print("An old key works until the new one has been used. See `qeaas devices`.")
    else:
        print(f"No device in {state.registry_name} has an enrolled key, so none will rotate.")
    return 0
