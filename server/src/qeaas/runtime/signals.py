"""Stopping cleanly on Ctrl-C and SIGTERM, or on Windows on Ctrl-C and Ctrl-Break."""

import asyncio
import signal
import sys


def stop_event() -> asyncio.Event:
    """Give an event that either signal sets."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    if sys.platform == "win32":
        # The handler runs when the loop next wakes, which the worker's timer sees to.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    else:
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop.set)
    return stop
