"""What `enroll` and `invite` share: where a credentials line points, and where it is written."""

import argparse
import sys
from functools import partial

from cryptography.hazmat.primitives.asymmetric.mlkem import MLKEM768PrivateKey

from qeaas.cli.handover import Delivery
from qeaas.cli.options import add_output, expected_server, typed
from qeaas.cli.output import write_secret
from qeaas.credentials import GROUPS, PATHS, Credentials
from qeaas.errors import QeaasError
from qeaas.network import authority, is_wildcard, lan_addresses
from qeaas.settings import Settings, file_path, host_name, whole_number
from qeaas.sketch import prepare
from qeaas.state.enrolment import Enroller
from qeaas.state.folder import State


def add_line_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--sketch", metavar="DIR", type=typed(file_path), help="write the sketch's files there")
    add_output(parser)
    add(
        "--host",
        type=typed(host_name),
        help="the server's address (default: the configured host, or else this machine's)",
    )
    add("--port", metavar="N", type=typed(whole_number(1, 65535)), help="(default: as last served)")
    add("--path", choices=PATHS, help="(default: direct if the server has a hardware source)")
    add("--group", choices=GROUPS, help=f"key exchange (default: {GROUPS[0]})")


def check_line_options(args: argparse.Namespace) -> None:
    if args.sketch and args.output:
        raise QeaasError("--sketch writes its own files, so it takes no --output.")


def enroller_for(args: argparse.Namespace, settings: Settings, state: State) -> Enroller:
    served = expected_server(settings, state)
    host = args.host or next(iter(settings.host), None)
    host = host or (None if is_wildcard(served.bind) else served.bind)
    host = host or next(iter(lan_addresses()), None)
    if host is None:
        raise QeaasError("This machine has no network address. Name the server's with --host.")
    path = args.path or ("direct" if served.has_hardware else "mixed")
    announces = served.announces
    if state.last_served() is None:
        announces = settings.announces and not _is_loopback(host)
    local = state.local_name if announces else None
    return Enroller(state.ca, host, args.port or served.coaps_port, path, args.group, local)


def kem_key(state: State) -> MLKEM768PrivateKey:
    if state.kem_key is None:
        raise QeaasError(f"{state.path} has no KEM key yet. Check its owner and free space.")
    return state.kem_key


def deliver_line(args: argparse.Namespace, credentials: Credentials, *, small: bool) -> Delivery:
    """Check that the line can be handed over, and give the step that does it."""
    if args.sketch:
        plan = prepare(args.sketch, credentials, small=small, force=args.force)
        return lambda _: say(plan.write())
    return partial(write_secret, args.output, f"{credentials.encode()}\n")


def place(enroller: Enroller) -> str:
    return f"coaps://{authority(enroller.host, enroller.port)}, on the {enroller.path} path"


def advise(args: argparse.Namespace, state: State, enroller: Enroller) -> None:
    if _is_loopback(enroller.host):
        say("That address works only on this machine. For a real board, give --host.")
    if args.sketch:
        say(f"Wrote qentropy_credentials.h and build_opt.h in {args.sketch}. Now build the sketch.")
    if not (args.path or state.last_served()):
        say("The server has not run yet. If it will have a QRNG, enroll with --path direct.")


def say(text: str | None) -> None:
    if text:
        print(text, file=sys.stderr)


def _is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or host.startswith("127.")
