"""Runs a program under QEMU, which counts its instructions, and answers its calls to the host."""

import bisect
import enum
import os
import struct
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from firmware import Program
from testbed import Link, Traffic

_QEMU = (
    *("qemu-system-riscv32", "-machine", "virt", "-bios", "none", "-nodefaults"),
    *("-display", "none", "-cpu", "rv32,a=false,f=false,d=false"),
)
_ICOUNT = ("-icount", "shift=0,sleep=off")
_HEADER = struct.Struct("<4I")
_REPORT = struct.Struct("<4I32s")
_DATE_SETTING = 0xFFFFFFFF
_TICKS_PER_SAMPLE = 2


class _Call(enum.IntEnum):
    """rv32/core/Host.h has the same numbers."""

    PRINT, RANDOM, SETTING, OPEN, SEND, RECEIVE, START, STOP, SAMPLES = range(9)


@dataclass(frozen=True)
class Measurement:
    instructions: int
    heap: int
    heap_after: int
    stack: int
    traffic: Traffic
    samples: bytes = field(repr=False)

    @property
    def bytes(self) -> int:
        return self.traffic.sent + self.traffic.received


@dataclass
class Run:
    measured: dict[str, Measurement] = field(default_factory=dict)
    printed: str = ""


def run(
    program: Program,
    settings: Sequence[bytes] = (),
    link: Link | None = None,
    *,
    sample: bool = False,
    qemu_flags: Sequence[str] = _ICOUNT,
) -> Run:
    """`sample` interrupts the program for `profile()`, which spoils its other figures."""
    with ExitStack() as stack:
        (requests, their_requests), (their_replies, replies) = os.pipe(), os.pipe()
        pipes = f"enable=on,arg=/dev/fd/{their_requests},arg=/dev/fd/{their_replies}"
        qemu = subprocess.Popen(
            [*_QEMU, *qemu_flags, "-semihosting-config", pipes, "-kernel", program.path],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=(their_requests, their_replies),
        )
        stack.enter_context(qemu)
        stack.callback(qemu.kill)
        os.close(their_requests)
        os.close(their_replies)
        if link:
            stack.callback(link.close)
        result = _serve(
            stack.enter_context(os.fdopen(requests, "rb")),
            stack.enter_context(os.fdopen(replies, "wb", buffering=0)),
            settings,
            link,
            sample,
        )
        if qemu.wait() != 0:
            raise SystemExit(f"the emulated program crashed\n{result.printed}")
        return result


def _serve(
    requests: BinaryIO,
    replies: BinaryIO,
    settings: Sequence[bytes],
    link: Link | None,
    sample: bool,
) -> Run:
    def reply(data: bytes) -> None:
        replies.write(struct.pack("<I", len(data)) + data)

    result = Run()
    samples = b""
    while header := requests.read(_HEADER.size):
        call, argument, now_ms, size = _HEADER.unpack(header)
        data = requests.read(size)
        match call:
            case _Call.PRINT:
                result.printed += data.decode()
            case _Call.RANDOM:
                reply(os.urandom(argument))
            case _Call.SETTING if argument == _DATE_SETTING:
                reply(struct.pack("<I", int(time.time())))
            case _Call.SETTING:
                reply(settings[argument])
            case _Call.OPEN if link:
                link.open()
            case _Call.SEND if link:
                link.send(data, now_ms)
            case _Call.RECEIVE:
                reply(link.receive(now_ms) if link else b"")
            case _Call.START:
                if link:
                    link.traffic = Traffic()
                reply(struct.pack("<I", _TICKS_PER_SAMPLE if sample else 0))
            case _Call.SAMPLES:
                samples = data
            case _Call.STOP:
                instructions, heap, after, stack, padded = _REPORT.unpack(data)
                name = padded.rstrip(b"\0").decode()
                if not argument:
                    raise SystemExit(f"{name} failed on the emulated device\n{result.printed}")
                traffic = Traffic(**vars(link.traffic)) if link else Traffic()
                result.measured[name] = Measurement(
                    instructions, heap, after, stack, traffic, samples
                )
    return result


def profile(program: Program, measurement: Measurement) -> dict[str, float]:
    """Each function's own share of the instructions, largest first."""
    symbols = program.symbols()
    starts = [address for address, _, _ in symbols]
    hits = Counter(
        symbols[bisect.bisect(starts, address) - 1][2]
        for (address,) in struct.iter_unpack("<I", measurement.samples)
    )
    return {name: count / hits.total() for name, count in hits.most_common()}


def count_calls(
    program: Program, function: str, settings: Sequence[bytes] = (), link: Link | None = None
) -> dict[str, int]:
    """How often each measurement enters `function`, by QEMU's own trace."""
    names = (function, "rv32::startMeter()")
    addresses = {name: address for address, _, name in program.symbols() if name in names}
    watched = ",".join(f"{addresses[name]:#x}+1" for name in names)
    with TemporaryDirectory() as folder:
        log = Path(folder, "trace")
        result = run(
            program,
            settings,
            link,
            qemu_flags=("-d", "exec,nochain", "-dfilter", watched, "-D", str(log)),
        )
        entries = "".join(line for line in log.read_text().splitlines() if line.startswith("Trace"))
    parts = entries.split(f"/{addresses[names[1]]:08x}/")[1:]
    counts = (part.count(f"/{addresses[function]:08x}/") for part in parts)
    return dict(zip(result.measured, counts, strict=True))
