"""Giving a device its next key, ending its old one, and noticing who still uses that."""

import logging
import time
from collections import deque

from qeaas.network import Address, plain_host
from qeaas.service.callers import Caller
from qeaas.service.clerk import Clerk
from qeaas.service.routes import OCTETS, ErrorReply, Reply
from qeaas.state.keyring import Keyring
from qeaas.state.model import Device
from qeaas.state.registry import Registry

log = logging.getLogger(__name__)

_FORMAT = b"\1"


class Rotator:
    def __init__(self, keyring: Keyring, clerk: Clerk, registry: Registry) -> None:
        self._registry = registry
        self._keyring = keyring
        self._clerk = clerk
        self._unwritten: dict[str, str] = {}  # by a device's id, the new key that it has used
        self._written: deque[tuple[float, Device]] = deque()

    async def hand_over(self, caller: Caller) -> Reply:
        """POST /key. The same key is given each time until it is used."""
        device, grant = caller.device, None
        if device and device.rotating:
            identity = device.identity
            grant = await self._clerk.ask(lambda: self._keyring.next_key(identity), anonymous=False)
        if grant is None:
            raise ErrorReply(404, "no new key is waiting")
        name = grant.identity.encode()
        return Reply(_FORMAT + grant.key + bytes([len(name)]) + name, OCTETS, 204)

    def used(self, device: Device) -> None:
        """To be called when a handshake has finished. A key's first one ends the key before it."""

        def write() -> None:
            if self._keyring.first_use(device.identity):
                log.info("%r has started to use its new key", device.name)
            self._written.append((time.monotonic(), device))

        if device.fresh and not self._clerk.has_note(("used", device.identity)):
            self._unwritten[device.id] = device.identity
            self._clerk.note(("used", device.identity), write)

    def forget_written(self) -> None:
        """A use is known from the registry only once this worker has read its own write back."""
        while self._written and self._written[0][0] < self._registry.caught_up_to():
            _, device = self._written.popleft()
            if self._unwritten.get(device.id) == device.identity:
                del self._unwritten[device.id]

    def as_it_stands(self, device: Device) -> Device:
        """This worker ends an old key at once, however long the registry takes to record it."""
        newest = self._unwritten.get(device.id, device.identity)
        if device.rotating and not device.fresh and newest != device.identity:
            return device._replace(key=None, old_key=device.key, revoked=time.time(), replaced=True)
        return device

    def cloned(self, device: Device, address: Address) -> None:
        identity, host, now = device.identity, plain_host(address[0]), time.time()
        self._clerk.note(
            ("cloned", identity), lambda: self._keyring.clone_seen(identity, host, now)
        )
