"""`qeaas feed`."""

import argparse
import queue
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial

from qeaas import logs
from qeaas.cli.options import typed
from qeaas.cli.remote import (
    add_server_options,
    client_for,
    client_with,
    read_credentials,
    take_route_from_url,
)
from qeaas.client.feeder import FixedAccess, RenewedAccess, keep_fed
from qeaas.client.grants import Newcomer
from qeaas.client.key_file import KeyFile
from qeaas.errors import QeaasError
from qeaas.kernel import SEED_SIZE, kernel_sink
from qeaas.modes import Mode
from qeaas.settings import file_path, positive_number

_LONGEST_INTERVAL = 86400
_SECONDS_TO_FINISH = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_server_options(parser)
    text = "where to keep the key that an invitation or a rotation gives"
    add("--key-file", metavar="FILE", type=typed(file_path), help=text)
    add("--credit", action="store_true", help="have the kernel count the bytes as entropy")
    pace = parser.add_mutually_exclusive_group().add_argument
    text = "seconds between feeds (default: 60)"
    pace("--interval", metavar="S", type=typed(_interval), default=60, help=text)
    pace("--once", action="store_true", help="end after the first feed")


def run(args: argparse.Namespace) -> int:
    take_route_from_url(args, SEED_SIZE)
    asker = "`qeaas feed --credit`" if args.credit else "`qeaas feed`"
    with kernel_sink(asker, credit=args.credit) as sink:
        access, interval = _access(args), None if args.once else args.interval
        logs.configure("info")
        ended = _until_stopped(partial(keep_fed, lambda: access.fetch(args.path), sink, interval))
    if args.once and not ended:
        raise QeaasError("Stopped before the kernel's pool was fed.")
    return 0


def _interval(text: str) -> float:
    if (seconds := positive_number(text)) > _LONGEST_INTERVAL:
        raise ValueError(f"at most {_LONGEST_INTERVAL}")
    return seconds


def _access(args: argparse.Namespace) -> FixedAccess | RenewedAccess:
    if not (args.credentials or args.key_file):
        return FixedAccess(client_for(args))
    line = read_credentials(args.credentials) if args.credentials else None
    if not args.key_file:
        if line and line.mode is Mode.INVITATION:
            raise QeaasError("An invitation gives a key that must be kept. Add --key-file FILE.")
        return FixedAccess(client_with(args, line))
    if not line:
        raise QeaasError("--key-file goes with --credentials.")
    client = client_with(args, line, Newcomer)  # which checks the flags against the line
    if line.mode not in (Mode.KEY, Mode.INVITATION):
        return FixedAccess(client)
    return RenewedAccess(args.url, KeyFile(args.key_file, line), args.timeout)


def _until_stopped(job: Callable[[threading.Event], None]) -> bool:
    """Say whether the job came to its end before any signal.

    The job gets a thread, since no signal ends a look-up in the DNS.
    """
    stop = threading.Event()
    ends: queue.SimpleQueue[Exception | bool] = queue.SimpleQueue()  # safe in a signal handler

    def work() -> None:
        try:
            job(stop)
            ends.put(True)
        except Exception as error:
            ends.put(error)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: ends.put(False))
    if sys.platform == "linux":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    end = ends.get()
    stop.set()
    worker.join(_SECONDS_TO_FINISH)
    if isinstance(end, Exception):
        raise end
    return end
