"""`qeaas migrate`."""

import argparse

from qeaas.cli.formats import counted
from qeaas.cli.options import REGISTRY, add_settings, settings_from
from qeaas.state.migration import migrate
from qeaas.state.schema import REGISTRY_FILE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--to", required=True, metavar="URL", help="postgresql://USER@HOST/DATABASE to move to"
    )
    add_settings(parser, REGISTRY)


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args)
    name, added, counts, left = migrate(settings.state, settings.registry, args.to)
    again = f"again with --registry {left}" if left else "again"
    print(
        f"Moved the registry to {name}, which gained {added:,} and now has "
        f"{counted(counts.enrolled, 'device')}, {counted(counts.invitations, 'invitation')} and "
        f"{counted(counts.revoked, 'revocation')}.\n"
        f"The commands and the server of {settings.state} use it from now on.\n"
        f"If a server is running, restart it, and then run this {again} "
        "for what it wrote meanwhile."
    )
    if left and settings.registry:
        print(f"Wherever a flag, a configuration file or QEAAS_REGISTRY names {left}, change it.")
    if (old := settings.state / REGISTRY_FILE).exists():
        print(f"After that you may delete {old}, which still holds the keys unencrypted.")
    return 0
