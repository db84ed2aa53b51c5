"""Invitations and rotations, as the commands and a server's workers make them."""

import contextlib
import secrets

from qeaas.credentials import Credentials
from qeaas.state.folder import State

from .commands import succeeds
from .mishaps import listed
from .registries import keyring_of

MAC = bytes.fromhex("02000000abcd")


def invite(state, *flags, name="batch"):
    line = succeeds("invite", name, "--state", state, "--host", "127.0.0.1", *flags)
    return Credentials.decode(line)


def join(state, invitation, mac=MAC, secret=None):
    return keyring_of(state).join(invitation.invite, mac, secret or secrets.token_bytes(32))


def rotate(state, name, identity):
    """Take a device through a whole rotation, and give its new key."""
    succeeds("rotate", name, "--state", state)
    new = keyring_of(state).next_key(identity)
    assert keyring_of(state).first_use(new.identity)
    return new


def found(state, identity):
    with contextlib.closing(State(state)) as opened:
        return opened.registry.find("key", identity)


def admits(state, *grants):
    return all(getattr(found(state, grant.identity), "key", None) == grant.key for grant in grants)


def rows(state):
    return {row["name"]: row for row in listed(state)}
