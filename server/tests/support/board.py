"""A board's side of joining and rotation, written from the protocol's page. It stores nothing."""

import dataclasses
import os

import aiocoap

from qeaas.credentials import Credentials
from qeaas.tls.kem import Purpose

from .commands import eventually, succeeds
from .device import UdpDevice, coap, kem_context

NEW_KEY_OPTION = 65000
MAC = bytes.fromhex("02000000000a")


def invite(server, name="batch", *flags):
    place = ("--state", server.state, "--host", "127.0.0.1", "--port", server.coaps_port)
    return Credentials.decode(succeeds("invite", name, *place, *flags))


def rotate(state, *names):
    succeeds("rotate", *names, "--state", state)


def post(target, payload=b""):
    return coap(target, code=aiocoap.POST, payload=payload)


def join_request(invitation, secret=None, mac=MAC):
    return post("/join", b"\1" + invitation.invite + mac + (secret or os.urandom(32)))


def joiner(invitation, **options):
    return UdpDevice(kem_context(invitation.kem, Purpose.JOIN), invitation.port, **options)


def ask_to_join(invitation, secret=None, mac=MAC, **options):
    with joiner(invitation, **options) as device:
        return patiently(device, lambda: join_request(invitation, secret, mac))


def join(invitation, secret=None, mac=MAC, **options):
    """Give the board's own credentials, with its seed, and its name."""
    reply = ask_to_join(invitation, secret, mac, **options)
    assert (reply.code, reply.payload[0]) == (aiocoap.CREATED, 1), reply.payload
    key, seed, size, rest = (
        reply.payload[a:b] for a, b in ((1, 33), (33, 65), (65, 66), (66, None))
    )
    identity, name = rest[: size[0]].decode(), rest[size[0] :].decode()
    own = Credentials(invitation.host, invitation.port, "mixed", id=identity, key=key, seed=seed)
    return own, name


def next_key(credentials):
    def answer():
        """A server with a shared registry may not have heard of the rotation yet."""
        reply = patiently(device, lambda: post("/key"))
        return reply.code != aiocoap.NOT_FOUND and reply

    with UdpDevice(credentials) as device:
        reply = eventually(answer)
    assert (reply.code, reply.payload[0]) == (aiocoap.CHANGED, 1), reply.payload
    assert reply.payload[33] == len(reply.payload[34:])
    return dataclasses.replace(credentials, id=reply.payload[34:].decode(), key=reply.payload[1:33])


def patiently(device, request):
    """On a loaded machine a write can outlast the server's patience."""
    for _ in range(30):
        if (reply := device.exchange(request())).code != aiocoap.SERVICE_UNAVAILABLE:
            break
    return reply


def refills(credentials):
    with UdpDevice(credentials) as device:
        return device.get().code == aiocoap.CONTENT


def signals(reply):
    return [option.encode() for option in reply.opt.get_option(NEW_KEY_OPTION)] == [b""]
