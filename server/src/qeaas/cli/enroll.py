"""`qeaas enroll`."""

import argparse
import contextlib
from functools import partial

from qeaas.cli.device_list import read_names
from qeaas.cli.formats import counted, some_of
from qeaas.cli.handover import UNCHANGED, Delivery, hand_over
from qeaas.cli.lines import (
    add_line_options,
    advise,
    check_line_options,
    deliver_line,
    enroller_for,
    kem_key,
    place,
    say,
)
from qeaas.cli.options import (
    REGISTRY,
    add_settings,
    open_state,
    settings_from,
    typed,
)
from qeaas.cli.output import write_secret
from qeaas.cli.spreadsheet import as_cell
from qeaas.credentials import Credentials
from qeaas.errors import QeaasError
from qeaas.modes import HANDSHAKE_MODES, Mode
from qeaas.settings import file_path
from qeaas.state.enrolment import Enroller, as_pem, device_name
from qeaas.state.folder import State
from qeaas.state.model import Device, Standing

_SHARED = (Mode.CERTIFICATE, Mode.KEM)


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
    add_line_options(parser)
    add(
        "--mode",
        choices=[mode.value for mode in HANDSHAKE_MODES],
        default=Mode.KEY,
        help="(default: key)",
    )
    add("--key-type", choices=("ml-dsa", "ecdsa"), help="for --mode mutual (default: ml-dsa)")
    add("--small", action="store_true", help="build the sketch for an enrolled key only")
    add("--pem", action="store_true", help="print a mutual certificate and its key, as for curl")
    add("--force", action="store_true", help="replace an enrolled name and real credentials")
    add_settings(parser, [*REGISTRY, "ca_algorithm"])


def run(args: argparse.Namespace) -> int:
    args.mode = Mode(args.mode)
    check_line_options(args)
    _check_combination(args)
    settings = settings_from(args)
    with contextlib.ExitStack() as stack:
        try:
            names = read_names(args.list, say) if args.list else [device_name(args.name)]
            state = stack.enter_context(open_state(settings, create=True))
            if args.only_new and not (names := _new_names(state, names, args.force)):
                say("No name is new, so nothing was enrolled or written.")
                return 0
            enroller = enroller_for(args, settings, state)
            devices, credentials = _issue(args, state, enroller, names)
            deliver = _delivery(args, names, credentials)
        except KeyboardInterrupt:
            say(f"qeaas: Interrupted, so {UNCHANGED}.")
            raise
        hand_over(state.registry, devices, deliver, replace=args.force)
        _report(args, enroller, names)
        advise(args, state, enroller)
    return 0


def _check_combination(args: argparse.Namespace) -> None:
    mistakes = {
        "--sketch is for one device, not for a --list": args.list and args.sketch,
        f"--mode {args.mode} gives all devices one line, so it takes no --list": (
            args.list and args.mode in _SHARED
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
        say(f"Passed over {counted(len(enrolled), 'name')} already enrolled.")
    if revoked := having[Standing.REVOKED]:
        say(f"Passed over, as revoked: {some_of(revoked)}.")
    return [name for name in names if known.get(name) in (None, Standing.UNFINISHED)]


def _issue(
    args: argparse.Namespace, state: State, enroller: Enroller, names: list[str]
) -> tuple[list[Device], list[Credentials]]:
    if args.mode is Mode.CERTIFICATE:
        return [], [enroller.anonymous()]
    if args.mode is Mode.KEM:
        return [], [enroller.with_kem(kem_key(state))]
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
    if args.pem:
        return partial(write_secret, args.output, as_pem(credentials[0]))
    if not args.list:
        return deliver_line(args, credentials[0], small=args.small)
    pairs = zip(names, credentials, strict=True)
    rows = (f"{as_cell(name)},{own.encode()}\n" for name, own in pairs)
    return partial(write_secret, args.output, "".join(["name,credentials\n", *rows]))


def _report(args: argparse.Namespace, enroller: Enroller, names: list[str]) -> None:
    where = place(enroller)
    if args.mode in _SHARED:
        say(f"Made credentials that any number of boards may share, for {where}.")
        say("No device is stored: the server needs --allow-anonymous.")
    else:
        who = counted(len(names), "device") if args.list else repr(names[0])
        say(f"Enrolled {who} for {where}.")
        say("The credentials are secret, are for one board each, and cannot be shown again.")
