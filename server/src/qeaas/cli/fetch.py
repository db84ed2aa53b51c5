"""`qeaas fetch`."""

import argparse
import re
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tqdm import tqdm

from qeaas.cli.options import (
    add_output,
    add_settings,
    expected_server,
    open_state,
    settings_from,
    typed,
)
from qeaas.cli.output import open_output
from qeaas.client import Client
from qeaas.credentials import PATHS, Credentials
from qeaas.errors import QeaasError
from qeaas.network import authority, is_wildcard
from qeaas.settings import file_path, positive_number, whole_number
from qeaas.state.folder import OPERATOR_ID
from qeaas.state.pki import SERVER_NAME
from qeaas.textfile import read_text, read_token

_COUNT = whole_number(1, 1 << 50)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("url", nargs="?", metavar="URL", help="coaps:// or https:// (default: this machine's)")
    add("-n", metavar="N", type=typed(_COUNT), help="bytes to get (default: 32)")
    add("--path", choices=PATHS, help="(default: the credentials', or else mixed)")
    add("--raw", action="store_true", help="write bytes, not hex")
    add_output(parser)
    add("--credentials", metavar="FILE", type=typed(file_path), help="a line from `qeaas enroll`")
    add("--token-file", metavar="FILE", type=typed(file_path), help="a token from `qeaas token`")
    add("--ca", metavar="FILE", type=typed(file_path), help="the CA that signs the server")
    add("--timeout", metavar="S", type=typed(positive_number), default=10, help="(default: 10)")
    add_settings(parser, ["state"])


def run(args: argparse.Namespace) -> int:
    on_screen = args.output is None and sys.stdout.isatty()
    if args.raw and on_screen:
        raise QeaasError("--raw writes bytes, not text. Send them to a pipe, or to --output FILE.")
    _take_route_from_url(args)
    count = args.n or 32
    # A bar only for a long wait, and never between lines of hex on the same terminal.
    hidden = on_screen or not sys.stderr.isatty()
    bar = tqdm(total=count, unit="B", unit_scale=True, delay=0.5, disable=hidden)
    with _client(args) as client, open_output(args.output) as output, bar:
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


def _read_credentials(path: Path) -> str:
    """The line may be wrapped, or stand in a sketch's header or a CSV. Its checksum guards that."""
    if not (text := "".join(read_text(path).split())):
        raise QeaasError(f"Cannot use {path}: the file is empty. It should hold credentials.")
    lines = set(re.findall(r"qe[0-9]{1,3};(?:\w{1,16}=[\w.:-]*+;){1,32}?crc=[0-9a-f]{8}", text))
    if len(lines) > 1:
        raise QeaasError(f"{path} holds {len(lines)} devices' credentials. Leave only one line.")
    return lines.pop() if lines else text


def _client(args: argparse.Namespace) -> Client:
    """With no credentials, token or CA given, connect as the owner of the state folder."""
    if args.credentials or args.token_file or args.ca:
        if not (args.url or args.credentials):
            raise QeaasError("--token-file and --ca need a URL, such as https://localhost:4433.")
        return Client(
            args.url,
            credentials=_read_credentials(args.credentials) if args.credentials else None,
            token=read_token(args.token_file) if args.token_file else None,
            ca=args.ca,
            timeout=args.timeout,
        )
    settings = settings_from(args)
    with open_state(settings) as state:
        served = expected_server(settings, state)
    host = "127.0.0.1" if is_wildcard(served.bind) else served.bind
    url = args.url or f"coaps://{authority(host, served.coaps_port)}"
    if url.lower().startswith("https:"):
        ca = state.path / "ca.pem"
        return Client(
            url, token=state.operator_token, ca=ca, server_name=SERVER_NAME, timeout=args.timeout
        )
    operator = Credentials(host, served.coaps_port, "mixed", id=OPERATOR_ID, key=state.operator_key)
    return Client(url, credentials=operator, timeout=args.timeout)
