"""`qeaas enroll`."""

import argparse
import contextlib
import sys
from functools import partial

from qeaas.cli.device_list import read_names
from qeaas.cli.formats import counted, some_of
from qeaas.cli.handover import UNCHANGED, Delivery, hand_over
from qeaas.cli.options import (
    add_output,
    add_settings,
    expected_server,
    open_state,
    settings_from,
    typed,
)
from qeaas.cli.output import write_secret
from qeaas.cli.spreadsheet import as_cell
from qeaas.credentials import GROUPS, PATHS, Credentials
from qeaas.errors import QeaasError
from qeaas.modes import HANDSHAKE_MODES, Mode
from qeaas.network import authority, is_wildcard, lan_addresses
from qeaas.settings import Settings, file_path, host_name, whole_number
from qeaas.sketch import prepare
from qeaas.state.enrolment import Enroller, as_pem, device_name
from qeaas.state.folder import State
from qeaas.state.model import Device, Standing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    who = parser.add_mutually_exclusive_group(required=True)
    who.add_argument("name", nargs="?", metavar="NAME", help="what to call the device")
    who.add_argument(
        "--list",
        metavar="FILE",
        type=typed(file_path),
        help="enroll every name in FILE, and print CSV of names and credentials",
    )
    add = parser.add_argument
    add("--only-new", action="store_true", help="pass over the names of --list that are known")
    add("--sketch", metavar="DIR", type=typed(file_path), help="write the sketch's files there")
    add(
        "--host",
        type=typed(host_name),
        help="the server's address (default: the configured host, or else this machine's)",
    )
    add("--port", metavar="N", type=typed(whole_number(1, 65535)), help="(default: as last served)")
    add(
        "--mode",
        choices=[mode.value for mode in HANDSHAKE_MODES],
        default=Mode.KEY,
        help="(default: key)",
    )
    add("--key-type", choices=("ml-dsa", "ecdsa"), help="for --mode mutual (default: ml-dsa)")
    add("--path", choices=PATHS, help="(default: direct if the server has a hardware source)")
    add("--group", choices=GROUPS, help=f"key exchange (default: {GROUPS[0]})")
    add("--small", action="store_true", help="build the sketch for an enrolled key only")
    add("--pem", action="store_true", help="print a mutual certificate and its key, as for curl")
    add("--force", action="store_true", help="replace an enrolled name and real credentials")
    add_output(parser)
    add_settings(parser, ["state", "ca_algorithm"])


def run(args: argparse.Namespace) -> int:
    args.mode = Mode(args.mode)
    _check_combination(args)
    settings = settings_from(args)
    with contextlib.ExitStack() as stack:
        try:
            names = read_names(args.list, _say) if args.list else [device_name(args.name)]
            state = stack.enter_context(open_state(settings, create=True))
            if args.only_new and not (names := _new_names(state, names, args.force)):
                _say("No name is new, so nothing was enrolled or written.")
                return 0
            enroller = _enroller(args, settings, state)
            devices, credentials = _issue(args, enroller, names)
            deliver = _delivery(args, names, credentials)
        except KeyboardInterrupt:
            _say(f"qeaas: Interrupted, so {UNCHANGED}.")
            raise
        hand_over(state.registry, devices, deliver, replace=args.force)
        _report(args, enroller, names)
        if not (args.path or state.last_served()):
            _say("The server has not run yet. If it will have a QRNG, enroll with --path direct.")
    return 0


def _check_combination(args: argparse.Namespace) -> None:
    mistakes = {
        "--sketch is for one device, not for a --list": args.list and args.sketch,
        "--sketch writes its own files, so it takes no --output": args.sketch and args.output,
        "--mode certificate gives all devices one line, so it takes no --list": (
            args.list and args.mode is Mode.CERTIFICATE
        ),
        "--only-new needs a --list": args.only_new and not args.list,
        "--key-type needs --mode mutual": args.key_type and args.mode is not Mode.MUTUAL,
        "--pem needs --mode mutual, and neither --list nor --sketch": (
            args.pem and (args.mode is not Mode.MUTUAL or args.list or args.sketch)
        ),
        "--small needs --sketch and --mode key": (
            args.small and (args.mode is not Mode.KEY or not args.sketch)
        ),
    }
    for mistake, made in mistakes.items():
        if made:
            raise QeaasError(f"{mistake}.")


def _new_names(state: State, names: list[str], force: bool) -> list[str]:
    known = state.registry.standings(names)
    having = {kind: [name for name in known if known[name] is kind] for kind in Standing}
    if (unfinished := having[Standing.UNFINISHED]) and not force:
        raise QeaasError(
            f"An enrolment was cut short, and may not have handed over the credentials of "
            f"{some_of(unfinished, 3)}. Add --force to replace just those, or leave them out."
        )
    if enrolled := having[Standing.ENROLLED]:
        _say(f"Passed over {counted(len(enrolled), 'name')} already enrolled.")
    if revoked := having[Standing.REVOKED]:
        _say(f"Passed over, as revoked: {some_of(revoked)}.")
    return [name for name in names if known.get(name) in (None, Standing.UNFINISHED)]


def _enroller(args: argparse.Namespace, settings: Settings, state: State) -> Enroller:
    served = expected_server(settings, state)
    host = args.host or next(iter(settings.host), None)
    host = host or (None if is_wildcard(served.bind) else served.bind)
    host = host or next(iter(lan_addresses()), None)
    if host is None:
        raise QeaasError("This machine has no network address. Name the server's with --host.")
    path = args.path or ("direct" if served.has_hardware else "mixed")
    return Enroller(state.ca, host, args.port or served.coaps_port, path, args.group)


def _issue(
    args: argparse.Namespace, enroller: Enroller, names: list[str]
) -> tuple[list[Device], list[Credentials]]:
    if args.mode is Mode.CERTIFICATE:
        return [], [enroller.anonymous()]
    if args.mode is Mode.KEY:
        pairs = [enroller.with_key(name) for name in names]
    else:
        algorithm = "ecdsa" if args.key_type == "ecdsa" else "ml-dsa-44"
        pairs = [enroller.with_certificate(name, algorithm) for name in names]
    return [device for device, _ in pairs], [credentials for _, credentials in pairs]


def _delivery(
    args: argparse.Namespace, names: list[str], credentials: list[Credentials]
) -> Delivery:
    """Check that the credentials can be handed over, and give the step that does it."""
    if args.sketch:
        plan = prepare(args.sketch, credentials[0], small=args.small, force=args.force)
        return lambda _: _say(plan.write())
    if args.pem:
        return partial(write_secret, args.output, as_pem(credentials[0]))
    if not args.list:
        return partial(write_secret, args.output, f"{credentials[0].encode()}\n")
    pairs = zip(names, credentials, strict=True)
    rows = (f"{as_cell(name)},{own.encode()}\n" for name, own in pairs)
    return partial(write_secret, args.output, "".join(["name,credentials\n", *rows]))


def _report(args: argparse.Namespace, enroller: Enroller, names: list[str]) -> None:
    where = f"coaps://{authority(enroller.host, enroller.port)}, on the {enroller.path} path"
    if args.mode is Mode.CERTIFICATE:
        _say(f"Made credentials that any number of boards may share, for {where}.")
        _say("No device is stored: the server needs --allow-anonymous.")
    else:
        who = counted(len(names), "device") if args.list else repr(names[0])
        _say(f"Enrolled {who} for {where}.")
        _say("The credentials are secret, are for one board each, and cannot be shown again.")
    if enroller.host in ("localhost", "::1") or enroller.host.startswith("127."):
        _say("That address works only on this machine. For a real board, give --host.")
    if args.sketch:
        _say(
            f"Wrote qentropy_credentials.h and build_opt.h in {args.sketch}. Now build the sketch."
        )


def _say(text: str | None) -> None:
    if text:
        print(text, file=sys.stderr)
