"""Choosing the subcommand, and turning its failure into one line and an exit status."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

from qeaas import __version__
from qeaas.cli.output import configure_streams, discard_output, reader_has_left
from qeaas.errors import QeaasError
from qeaas.logs import without_passwords

_COMMANDS = {
    "serve": "serve entropy over CoAPS and HTTPS",
    "status": "say how the running server is",
    "enroll": "give a device its credentials",
    "invite": "make one line by which many boards enroll themselves",
    "token": "issue a token for HTTPS",
    "devices": "list the devices, tokens and invitations, and when each was last seen",
    "rotate": "give devices a new key over the channel",
    "revoke": "lock out devices or tokens, or close invitations, for good",
    "history": "list enrolments, rotations, revocations and quarantines",
    "backup": "save the state folder in one file, even while the server runs",
    "restore": "bring back what a backup holds, and keep later revocations",
    "migrate": "move the registry to PostgreSQL, for several machines to share",
    "fetch": "get random bytes from a server",
    "feed": "keep this machine's kernel pool fed from a server",
    "check": "test the health of a source or of a captured file",
}
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_passwords(message))


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    configure_streams()
    try:
        args = _parser(arguments[:1]).parse_args(arguments)
        status = int(args.run(args))
        sys.stdout.flush()
    except QeaasError as error:
        print(f"qeaas: {error}", file=sys.stderr)
        discard_output()
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        if not reader_has_left(error):
            print(f"qeaas: {error}", file=sys.stderr)
        discard_output()
        return 1
    return status


def _parser(chosen: list[str]) -> argparse.ArgumentParser:
    """Import only the chosen subcommand, which keeps each one quick to start."""
    parser = _Parser(
        prog="qeaas", description="Quantum entropy as a service, over post-quantum CoAPS and HTTPS."
    )
    parser.add_argument("--version", action="version", version=f"qeaas {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        if name in chosen:
            command = importlib.import_module(f"qeaas.cli.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    return parser
