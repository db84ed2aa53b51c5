"""`qeaas fetch`."""

import argparse
import sys

from tqdm import tqdm

from qeaas.cli.options import add_output, typed
from qeaas.cli.output import open_output
from qeaas.cli.remote import BYTE_COUNT, add_server_options, client_for, take_route_from_url
from qeaas.errors import QeaasError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_server_options(parser)
    add("-n", metavar="N", type=typed(BYTE_COUNT), help="bytes to get (default: 32)")
    add("--raw", action="store_true", help="write bytes, not hex")
    add_output(parser)


def run(args: argparse.Namespace) -> int:
    on_screen = args.output is None and sys.stdout.isatty()
    if args.raw and on_screen:
        raise QeaasError("--raw writes bytes, not text. Send them to a pipe, or to --output FILE.")
    count = take_route_from_url(args, args.n) or 32
    # A bar only for a long wait, and never between lines of hex on the same terminal.
    hidden = on_screen or not sys.stderr.isatty()
    bar = tqdm(total=count, unit="B", unit_scale=True, delay=0.5, disable=hidden)
    with client_for(args) as client, open_output(args.output) as output, bar:
        for piece in client.stream(count, args.path):
            output.write(piece if args.raw else piece.hex().encode())
            bar.update(len(piece))
        if not args.raw:
            output.write(b"\n")
    return 0
