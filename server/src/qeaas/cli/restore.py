"""`qeaas restore`."""

import argparse

from qeaas.cli.formats import counted, some_of
from qeaas.cli.options import REGISTRY, add_settings, settings_from, typed
from qeaas.settings import file_path
from qeaas.state.restoration import restore


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        type=typed(file_path),
        help="a file from `qeaas backup`, or a copy of a state folder or of its devices.db",
    )
    add_settings(parser, REGISTRY)


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args)
    folder = settings.state
    report = restore(args.file, folder, settings.registry)
    devices = report.devices
    print(f"Restored {args.file} into {folder}.")
    for path in report.set_aside:
        print(f"  Set a damaged file aside as {path.name}.")
    if report.files:
        print(f"  Put back {', '.join(report.files)}.")
    if report.other_kem_key:
        print(
            "  Kept this folder's kem.key, though the backup has another. For boards that have the "
            "backup's, move kem.key and kem.pem away, restore again and restart the server."
        )
    for what, names in (
        ("Brought back", devices.added),
        ("Given the backup's newer key", devices.rekeyed),
        ("Revoked, as the backup or an earlier record says", devices.revoked),
        ("Revoked since the backup, and still revoked", devices.still_revoked),
        ("Enrolled or given a new key since the backup, and kept", devices.kept),
    ):
        if names:
            print(f"  {what} ({len(names):,}): {some_of(names)}")
    print(f"  Already as in the backup: {counted(devices.unchanged, 'device')}.")
    return 0
