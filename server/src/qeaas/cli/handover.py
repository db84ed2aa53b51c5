"""Handing new credentials over, so that no failure or signal on the way locks a device out."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence

from qeaas.errors import QeaasError
from qeaas.state.model import Device, StateError
from qeaas.state.registry import Registry

_STOPS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
UNCHANGED = "nothing was enrolled, and no old credentials were locked out"

Delivery = Callable[[bool], None]
"""Writes the credentials out. It is told whether old ones will be locked out once it returns."""


def hand_over(
    registry: Registry, devices: Sequence[Device], deliver: Delivery, *, replace: bool
) -> None:
    """The keys are stored first, so that one that got out works even if this process is killed."""
    if not devices:
        deliver(False)
        return
    with contextlib.ExitStack() as past_stopping:
        try:
            with _on_stop(signal.default_int_handler):
                replacing = _offer(registry, devices, replace)
                deliver(replacing > 0)
            past_stopping.enter_context(_on_stop(signal.SIG_IGN))
        except _NotOffered as error:
            raise QeaasError(str(error)) from None
        except KeyboardInterrupt:
            print(f"qeaas: Interrupted, {_withdraw(registry, devices)}", file=sys.stderr)
            raise
        except (OSError, QeaasError) as error:
            cause = str(getattr(error, "strerror", None) or error).rstrip(".")
            outcome = _withdraw(registry, devices)
            raise QeaasError(f"Cannot write the credentials ({cause}), {outcome}") from None
        _confirm(registry, devices, replacing > 0)


class _NotOffered(Exception):
    """The registry is as it was."""


def _offer(registry: Registry, devices: Sequence[Device], replace: bool) -> int:
    try:
        return registry.offer(devices, replace=replace)
    except StateError as error:
        raise _NotOffered(f"{error} As it is, {UNCHANGED}.") from None
    except QeaasError as error:
        raise _NotOffered(error) from None


def _withdraw(registry: Registry, devices: Sequence[Device]) -> str:
    """Give the rest of a sentence that says where things stand."""
    try:
        with _on_stop(signal.SIG_IGN):
            registry.withdraw(devices)
    except StateError as error:
        return (
            "so none of the old credentials were locked out. The unused new ones could not be "
            f"taken back, so run the command again with --force. {error}"
        )
    return f"so {UNCHANGED}. Discard any that were written."


def _confirm(registry: Registry, devices: Sequence[Device], replacing: bool) -> None:
    try:
        overtaken = registry.confirm(devices)
    except StateError as error:
        if replacing:
            raise QeaasError(
                "All the new credentials were written and work, but so do all the old ones. "
                f"To lock those out, run the command again. {error}"
            ) from None
        print(f"The credentials work, but the history will doubt it. {error}", file=sys.stderr)
        return
    for name in overtaken:
        print(
            f"{name!r} was revoked or replaced meanwhile, so its new credentials do not work.",
            file=sys.stderr,
        )


@contextlib.contextmanager
def _on_stop(handler: Callable[..., object] | signal.Handlers) -> Iterator[None]:
    """Signals that are ignored already, as under nohup, stay so."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in _STOPS:
                if (before := signal.getsignal(number)) is not signal.SIG_IGN:
                    stack.callback(signal.signal, number, before)
                    signal.signal(number, handler)
        yield
