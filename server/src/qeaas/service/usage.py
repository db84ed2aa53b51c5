"""What each caller has had and has been refused: its rate, the metrics and its activity."""

import time
from collections import defaultdict

from qeaas.network import Address, plain_host
from qeaas.service.callers import Caller
from qeaas.service.metrics import Metrics
from qeaas.service.rates import Rates
from qeaas.settings import Settings
from qeaas.state.model import Activity, Device

HANDSHAKE_BYTES = 32
"""What a device takes from a handshake's exporter, in a refill of one round trip."""

_SMALLEST_CHARGE = 32  # so that tiny requests are not nearly free


class Usage:
    """Only counts in memory, so that no request waits for a disk."""

    def __init__(self, settings: Settings, rates: Rates, metrics: Metrics) -> None:
        self.metrics = metrics
        self._settings = settings
        self._rates = rates
        self._activity: defaultdict[str, Activity] = defaultdict(Activity)

    def rate(self, caller: Caller) -> int:
        """Give its bytes a second, or 0 if it has no limit."""
        if caller.account is None:
            return 0
        return self._settings.anonymous_rate if caller.anonymous else self._settings.rate

    def charge(self, caller: Caller, count: int) -> int:
        """Charge for a request and give 0, or give the seconds to wait."""
        if not (rate := self.rate(caller)):
            return 0
        seconds = max(count, _SMALLEST_CHARGE) / rate
        return self._rates.charge(self._slot(caller), seconds, time.monotonic())

    def request_wait(self, caller: Caller) -> int:
        """As `charge`, but charge nothing."""
        return self._rates.wait(self._slot(caller), time.monotonic()) if self.rate(caller) else 0

    def served_early(self, caller: Caller, count: int) -> None:
        """For direct bytes that went with the first flight of a handshake which has now ended."""
        if rate := self.rate(caller):
            seconds = max(count, _SMALLEST_CHARGE) / rate
            self._rates.owe(self._slot(caller), seconds, time.monotonic())
        self.served(caller, "direct", count)

    def handshake_wait(self, caller: Caller) -> int:
        """Give the seconds until it may have another refill of one round trip.

        Only such refills count here. A caller that is over its rate by requests may connect,
        since a reply can tell it how long to wait and a refused hello cannot.
        """
        if not self.rate(caller):
            return 0
        return self._rates.wait(self._slot(caller) ^ 1, time.monotonic())

    def refilled_by_handshake(self, caller: Caller) -> None:
        """The bytes have gone already, so they are charged even beyond the rate."""
        if rate := self.rate(caller):
            slot, now = self._slot(caller), time.monotonic()
            self._rates.owe(slot, HANDSHAKE_BYTES / rate, now)
            self._rates.owe(slot ^ 1, HANDSHAKE_BYTES / rate, now)
        self.refilled(caller, "handshake")
        self.served(caller, "mixed", HANDSHAKE_BYTES)

    def guess_wait(self, caller: Caller) -> int:
        """Give the seconds until its address may show another invitation's token."""
        return self._rates.wait(self._rates.slot(f"guess {caller.account}"), time.monotonic())

    def guessed(self, caller: Caller) -> None:
        """An address may show one unknown token a second."""
        self._rates.owe(self._rates.slot(f"guess {caller.account}"), 1.0, time.monotonic())

    def refilled(self, caller: Caller, kind: str) -> None:
        self.metrics.add("refills_total", kind)
        if caller.device:
            self._activity[caller.device.id].refills += 1

    def served(self, caller: Caller, path: str, count: int) -> None:
        self.metrics.add("entropy_bytes_total", path, amount=count)
        if caller.device and path == "direct":
            self._activity[caller.device.id].direct_bytes += count
        elif caller.device:
            self._activity[caller.device.id].mixed_bytes += count

    def seen(self, caller: Caller) -> None:
        """To be called only once it has proved itself: anyone can claim an identity."""
        if caller.device:
            activity = self._activity[caller.device.id]
            activity.last_seen, activity.address = time.time(), plain_host(caller.address[0])

    def refused(self, device: Device | None, address: Address, reason: str, text: str) -> None:
        """`reason` is one of the metrics' few, and `text` is for the operator."""
        self.metrics.add("refusals_total", reason)
        if device:
            activity = self._activity[device.id]
            # A coarse clock must not hide that the refusal came after the contact.
            activity.refused_at = max(time.time(), (activity.last_seen or 0) + 1e-6)
            activity.refusal, activity.refused_from = text, plain_host(address[0])

    def take_activity(self) -> dict[str, Activity]:
        """Give, by their ids, what devices have done since the last call."""
        batch, self._activity = self._activity, defaultdict(Activity)
        return batch

    def _slot(self, caller: Caller) -> int:
        """The slot beside this one holds the debt for its handshakes alone."""
        return self._rates.slot(caller.account or "") & ~1
