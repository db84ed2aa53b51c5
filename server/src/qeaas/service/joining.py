"""POST /join: a board shows an invitation's token, and gets a name, a key and a seed."""

import logging
import struct
from typing import NamedTuple

from qeaas.credentials import SECRET_BYTES
from qeaas.entropy import Supply
from qeaas.logs import ThrottledLog
from qeaas.network import authority
from qeaas.service.callers import Caller
from qeaas.service.clerk import Clerk
from qeaas.service.routes import OCTETS, ErrorReply, Reply
from qeaas.service.usage import Usage
from qeaas.state.keyring import JoinRefusal, JoinRefused, Keyring

log = logging.getLogger(__name__)

_FORMAT = b"\1"
_REQUEST = struct.Struct("c32s6s32s")
_STATUSES = {
    JoinRefusal.UNKNOWN: 401,
    JoinRefusal.CLOSED: 403,
    JoinRefusal.SPENT: 406,
    JoinRefusal.USED_UP: 409,
    JoinRefusal.EXPIRED: 412,
}


class JoinRequest(NamedTuple):
    token: bytes
    mac: bytes
    secret: bytes


def read_request(payload: bytes) -> JoinRequest | None:
    if len(payload) != _REQUEST.size or not payload.startswith(_FORMAT):
        return None
    return JoinRequest(*_REQUEST.unpack(payload)[1:])


class Joining:
    def __init__(self, keyring: Keyring, clerk: Clerk, supply: Supply, usage: Usage) -> None:
        self._keyring = keyring
        self._clerk = clerk
        self._supply = supply
        self._usage = usage
        self._warnings = ThrottledLog(log)

    async def join(self, caller: Caller, payload: bytes) -> Reply:
        """Only unknown tokens count against an address, which a whole fleet may share."""
        if wait := self._usage.guess_wait(caller):
            text = f"too many unknown tokens from this address; try again in {wait} s"
            raise self._refusal(caller, ErrorReply(429, text, wait))
        if (request := read_request(payload)) is None:
            text = f"a join request has format 1 and {_REQUEST.size} bytes"
            raise self._refusal(caller, ErrorReply(400, text))
        try:
            grant = await self._clerk.ask(lambda: self._keyring.join(*request), anonymous=True)
        except JoinRefused as refused:
            if refused.reason is JoinRefusal.UNKNOWN:
                self._usage.guessed(caller)
            reply = ErrorReply(_STATUSES[refused.reason], refused.reason.value)
            raise self._refusal(caller, reply, f"{refused} (MAC {request.mac.hex(':')})") from None
        if self._warnings.allows("joined"):  # `qeaas history` has them all
            log.info("%r has joined from %s", grant.name, authority(*caller.address[:2]))
        identity, seed = grant.identity.encode(), self._supply.mixed(SECRET_BYTES)
        body = _FORMAT + grant.key + seed + bytes([len(identity)]) + identity + grant.name.encode()
        return Reply(body, OCTETS, 201)

    def _refusal(self, caller: Caller, error: ErrorReply, why: str = "") -> ErrorReply:
        why, place = why or str(error), authority(*caller.address[:2])
        self._usage.refused(None, caller.address, "join", why)
        self._warnings.warning(
            f"join {error.reply.status}", "Refused a join from %s: %s", place, why
        )
        return error
