"""Prints what the generators make in forks of one process, each fed by its own seed.

Run with constant_os.c preloaded, the seed is all that can tell two forks apart.
"""

import asyncio
import contextlib
import os
import sys
from pathlib import Path

from OpenSSL import SSL

import qeaas.entropy.supply
from qeaas.entropy import SourceSettings, open_supply, open_worker_supply

KEY_SHARE = b"\x11\xec\x04\xc0"  # X25519MLKEM768, 1,216 bytes


def hello():
    """The random comes from OpenSSL's public generator, the key share from its private one."""
    connection = SSL.Connection(SSL.Context(SSL.TLS_METHOD))
    connection.set_connect_state()
    with contextlib.suppress(SSL.WantReadError):
        connection.do_handshake()
    sent = connection.bio_read(4096)
    return connection.client_random(), sent[sent.index(KEY_SHARE) :][4:36]


async def report(spec):
    hello()  # the generators are already running when the seed arrives
    if spec.startswith("worker:"):
        opening = open_worker_supply(Path(spec.removeprefix("worker:")))
    else:
        opening = open_supply(SourceSettings(sources=(spec,)))
    async with opening as supply:
        print(*(value.hex() for value in (*hello(), supply.mixed(32))), flush=True)


if __name__ == "__main__":
    qeaas.entropy.supply.START_SECONDS = 60
    hello()
    for argument in sys.argv[1:]:
        if os.fork() == 0:
            asyncio.run(report(argument))
            os._exit(0)
        os.wait()
