"""`qeaas fetch`."""

import argparse
import sys
from urllib.parse import parse_qsl, urlsplit

from tqdm import tqdm

from qeaas.cli.options import add_output, typed
from qeaas.cli.output import open_output
from qeaas.cli.remote import add_server_options, client_for
from qeaas.credentials import PATHS
from qeaas.errors import QeaasError
from qeaas.settings import whole_number

_COUNT = whole_number(1, 1 << 50)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_server_options(parser)
    add("-n", metavar="N", type=typed(_COUNT), help="bytes to get (default: 32)")
    add("--raw", action="store_true", help="write bytes, not hex")
    add_output(parser)


def run(args: argparse.Namespace) -> int:
    on_screen = args.output is None and sys.stdout.isatty()
    if args.raw and on_screen:
        raise QeaasError("--raw writes bytes, not text. Send them to a pipe, or to --output FILE.")
    _take_route_from_url(args)
    count = args.n or 32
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


def _take_route_from_url(args: argparse.Namespace) -> None:
    """Read .../entropy/direct?n=16 as the server, --path and -n."""
    server, found, route = (args.url or "").partition("/entropy/")
    if not found and "/" not in server.partition("://")[2].rstrip("/"):
        return
    try:
        parts = urlsplit(route)
        query = dict(parse_qsl(parts.query, strict_parsing=True))
        count = _COUNT(query.pop("n")) if "n" in query else args.n
        agrees = args.path in (None, parts.path) and args.n in (None, count)
        if query or parts.path not in PATHS or not agrees:
            raise ValueError
    except ValueError:
        raise QeaasError(
            "The URL's route must be /entropy/direct or /entropy/mixed, with only ?n=N after it, "
            "and must agree with --path and -n."
        ) from None
    args.url, args.path, args.n = server, parts.path, count
