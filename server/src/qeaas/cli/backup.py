"""`qeaas backup`."""

import argparse

from qeaas.cli.formats import counted
from qeaas.cli.options import REGISTRY, add_settings, open_state, settings_from, typed
from qeaas.cli.output import open_output
from qeaas.errors import QeaasError
from qeaas.settings import file_path
from qeaas.state.archive import write_backup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=typed(file_path), help="a new file to write")
    add_settings(parser, REGISTRY)


def run(args: argparse.Namespace) -> int:
    with open_state(settings_from(args)) as state:
        _ = state.kem_key  # a backup without it would hide its loss, or restore to another
        counts = state.fleet.counts()
        try:
            with open_output(args.file) as output:
                write_backup(state, output)
        except OSError as error:
            raise QeaasError(f"No backup was made: {error.strerror} ({args.file}).") from None
    print(
        f"Saved the CA, {counted(counts.enrolled, 'device')} and "
        f"{counted(counts.revoked, 'revocation')} in {args.file}. Keep it secret."
    )
    return 0
