"""Asking the server for a key, by an invitation or in a rotation: see fleet-protocol.md."""

import uuid
from http import HTTPStatus

from qeaas.client.api import Client
from qeaas.client.base import ClientError, Refused
from qeaas.client.key_file import KeyFile
from qeaas.credentials import SECRET_BYTES

_FORMAT = b"\1"
_MAC_BYTES = 6


class Newcomer(Client):
    """A client that takes an invitation too, which is good for nothing but a join."""

    _joins = True


def join(url: str | None, file: KeyFile, timeout: float) -> str:
    """Trade the file's invitation for a key, and give the name that the server chose."""
    invitation = file.credentials
    assert invitation.invite
    request = _FORMAT + invitation.invite + uuid.getnode().to_bytes(_MAC_BYTES) + file.join_secret()
    with Newcomer(url, credentials=invitation, timeout=timeout) as client:
        response = client.request("POST", "/join", request)
    if response.status != HTTPStatus.OK:
        raise Refused(response)
    identity, key, name = read_grant(response.body, seed_bytes=SECRET_BYTES)
    file.keep(identity, key)
    return name


def take_new_key(client: Client, file: KeyFile) -> None:
    response = client.request("POST", "/key")
    if response.status != HTTPStatus.OK:
        raise Refused(response)
    identity, key, _ = read_grant(response.body, seed_bytes=0)
    file.keep(identity, key)


def read_grant(body: bytes, seed_bytes: int) -> tuple[str, bytes, str]:
    """Give the identity, the key and the name. The seed is for a board's pool."""
    key, rest = body[1 : 1 + SECRET_BYTES], body[1 + SECRET_BYTES + seed_bytes :]
    end = 1 + rest[0] if rest else 1
    if not (body.startswith(_FORMAT) and end <= len(rest) and rest[1:end].isalnum()):
        raise ClientError("The server sent a key in a form that this qeaas does not know.")
    return rest[1:end].decode(), key, rest[end:].decode(errors="replace")
