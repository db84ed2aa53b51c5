"""The flags by which `fetch` and `feed` name a server, and say who is asking."""

import argparse
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from qeaas.cli.options import add_settings, expected_server, open_state, settings_from, typed
from qeaas.client import Client, ClientError
from qeaas.credentials import PATHS, Credentials
from qeaas.errors import QeaasError
from qeaas.network import authority, is_wildcard
from qeaas.settings import file_path, positive_number, whole_number
from qeaas.state.folder import OPERATOR_ID
from qeaas.state.pki import SERVER_NAME
from qeaas.textfile import read_text, read_token

BYTE_COUNT = whole_number(1, 1 << 50)

_SECRET = re.compile(r"qe[0-9]+;|^qe_[\w-]{43}$")


def add_server_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("url", nargs="?", metavar="URL", help="coaps:// or https:// (default: this machine's)")
    add("--path", choices=PATHS, help="(default: the credentials', or else mixed)")
    add("--credentials", metavar="FILE", type=_secrets_file, help="a line from `qeaas enroll`")
    add("--token-file", metavar="FILE", type=_secrets_file, help="a token from `qeaas token`")
    add("--ca", metavar="FILE", type=typed(file_path), help="the CA that signs the server")
    add("--timeout", metavar="S", type=typed(positive_number), default=10, help="(default: 10)")
    add_settings(parser, ["state"])


def _secrets_file(text: str) -> Path:
    """An error about a missing file would quote a secret that was given in place of its name."""
    if _SECRET.search(text):
        raise argparse.ArgumentTypeError(
            "must name a file that holds the secret, since others can read a command line"
        )
    path: Path = typed(file_path)(text)
    return path


def take_route_from_url(args: argparse.Namespace, count: int | None) -> int | None:
    """Read .../entropy/direct?n=16 as the server, --path and a count of bytes, which is given."""
    server, found, route = (args.url or "").partition("/entropy/")
    if not found and "/" not in server.partition("://")[2].rstrip("/"):
        return count
    try:
        parts = urlsplit(route)
        query = dict(parse_qsl(parts.query, strict_parsing=True))
        in_url = BYTE_COUNT(query.pop("n")) if "n" in query else count
        agrees = args.path in (None, parts.path) and count in (None, in_url)
        if query or parts.path not in PATHS or not agrees:
            raise ValueError
    except ValueError:
        raise QeaasError(
            "The URL's route must be /entropy/direct or /entropy/mixed, "
            f"with only ?n={count or 'N'} after it, and must agree with --path."
        ) from None
    args.url, args.path = server, parts.path
    return in_url


def read_credentials(path: Path) -> Credentials:
    """The line may be wrapped, or stand in a sketch's header or a CSV. Its checksum guards that."""
    if not (text := "".join(read_text(path).split())):
        raise QeaasError(f"Cannot use {path}: the file is empty. It should hold credentials.")
    lines = set(re.findall(r"qe[0-9]{1,3};(?:\w{1,16}=[\w.:-]*+;){1,32}?crc=[0-9a-f]{8}", text))
    if len(lines) > 1:
        raise QeaasError(f"{path} holds {len(lines)} devices' credentials. Leave only one line.")
    return Credentials.decode(lines.pop() if lines else text)


def client_for(args: argparse.Namespace) -> Client:
    """With no credentials, token or CA given, connect as the owner of the state folder."""
    if args.credentials or args.token_file or args.ca:
        return client_with(args, read_credentials(args.credentials) if args.credentials else None)
    try:
        return _owners_client(args)
    except QeaasError as error:
        if not args.url or isinstance(error, ClientError):
            raise
        hint = "For another machine's server, give --credentials or --token-file."
        raise QeaasError(f"{error} {hint}") from None


def client_with(
    args: argparse.Namespace, credentials: Credentials | None, kind: type[Client] = Client
) -> Client:
    if not (args.url or credentials):
        raise QeaasError("--token-file and --ca need a URL, such as https://localhost:4433.")
    token = read_token(args.token_file) if args.token_file else None
    return kind(args.url, credentials=credentials, token=token, ca=args.ca, timeout=args.timeout)


def _owners_client(args: argparse.Namespace) -> Client:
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
