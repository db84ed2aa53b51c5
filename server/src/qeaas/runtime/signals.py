"""Stopping cleanly on Ctrl-C and SIGTERM, or on Windows on Ctrl-C and Ctrl-Break."""

import asyncio
import logging
import signal
import sys

log = logging.getLogger(__name__)

HARMLESS: tuple[signal.Signals, ...] = ()
"""Those by which other daemons are told to reload, or to reopen their logs."""
if sys.platform != "win32":
    HARMLESS = (signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


def stop_event() -> asyncio.Event:
    """Give an event that either stopping signal sets."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    if sys.platform == "win32":
        # The handler runs when the loop next wakes, which the worker's timer sees to.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    else:
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop.set)
        for number in HARMLESS:
            loop.add_signal_handler(number, _go_on, number)
    return stop


def _go_on(number: signal.Signals) -> None:
    log.info(
        "Going on after %s: devices and --https-cert reload by themselves, "
        "and other settings need a restart",
        number.name,
    )
