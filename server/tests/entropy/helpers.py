"""Simulated hardware and small tools for the entropy tests."""

import asyncio
import contextlib
import ctypes
import functools
import hashlib
import os
import random
import select
import subprocess
import threading
from pathlib import Path

import pytest

from qeaas.entropy import SourceError, SourceSettings, open_supply

HERE = Path(__file__).parent
BLOCK = 65536
LABEL = b"sixteen bytes..."
STUCK, NO_HARDWARE = 1, 2


def run_async(test):
    @functools.wraps(test)
    def wrapper(*args, **kwargs):
        asyncio.run(asyncio.wait_for(test(*args, **kwargs), 120))

    return wrapper


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


async def until_state(supply, state, index=0):
    await until(lambda: supply.health().sources[index].state == state)
    return supply.health().sources[index]


@contextlib.asynccontextmanager
async def healthy_supply(*specs, **settings):
    async with open_supply(SourceSettings(sources=specs, **settings)) as supply:
        for index in range(len(supply.health().sources)):
            await until_state(supply, "healthy", index)
        yield supply


async def refusal(*specs, **settings):
    with pytest.raises(SourceError) as raised:
        async with open_supply(SourceSettings(sources=specs, **settings)):
            pass
    return str(raised.value)


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def bell_curve(size, seed=0):
    """About 5.7 bits a byte, yet with no long run and no crowded window."""
    rng = random.Random(seed)
    return bytes(round(rng.gauss(128, 22)) % 256 for _ in range(size))


def conditioned(raw):
    """What the direct path must make of whole blocks, at 7 bits a byte: 83 bytes give 64."""
    pieces = (
        raw[start : start + 83]
        for block in range(0, len(raw) - BLOCK + 1, BLOCK)
        for start in range(block, block + BLOCK - 82, 83)
    )
    return b"".join(
        hashlib.sha512(LABEL + serial.to_bytes(8) + piece).digest()
        for serial, piece in enumerate(pieces)
    )


def compile_library(source, directory):
    output = directory / f"{Path(source).stem}.so"
    command = ["cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", output, HERE / source]
    subprocess.run(command, check=True)
    return output


class FakeQuantis:
    """One loaded copy of fake_quantis.c."""

    def __init__(self, path):
        self.path = path
        self._library = ctypes.CDLL(str(path))

    def set(self, **values):
        for name, value in values.items():
            self.variable(name).value = value

    def variable(self, name):
        return ctypes.c_int.in_dll(self._library, f"fake_{name}")


class Fifo:
    """A FIFO whose writer sends what `produce(size)` gives, and keeps it in `sent`."""

    def __init__(self, path):
        os.mkfifo(path)
        self.path = path
        self.spec = f"device:{path}"
        self.produce = os.urandom
        self.sent = bytearray()
        self.plug()

    def plug(self):
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._write, args=[os.open(self.path, os.O_RDWR)])
        self._thread.start()

    def unplug(self):
        self._unplugged.set()
        self._thread.join()

    def _write(self, fd):
        os.set_blocking(fd, False)
        pending = b""
        while not self._unplugged.is_set():
            pending = pending or self.produce(BLOCK)
            if select.select([], [fd] if pending else [], [], 0.01)[1]:
                self.sent += pending[: (count := os.write(fd, pending))]
                pending = pending[count:]
        os.close(fd)
