"""Processes for the server-side benchmarks to measure. All listen on loopback only."""

import csv
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from qeaas.credentials import Credentials

QEAAS = (sys.executable, "-m", "qeaas")
HOST = "127.0.0.1"

SERVER_CORE = {max(os.sched_getaffinity(0))}
_LOAD_CORE = {min(os.sched_getaffinity(0))}


def own_address(number: int) -> str:
    """Another loopback address for each device of a fleet."""
    return f"127.1.{number // 250}.{number % 250 + 1}"


def cpu_seconds(pid: int) -> float:
    """User and system time of all a process's threads, by Linux's clock_getcpuclockid()."""
    return time.clock_gettime((~pid << 3) | 2)


class Meter:
    """Times a server process, and this one, which makes its load, from now on.

    Each gets a core of its own: left alone, Linux runs two that wake each other on one.
    """

    def __init__(self, pid: int) -> None:
        os.sched_setaffinity(pid, SERVER_CORE)
        os.sched_setaffinity(0, _LOAD_CORE)
        self._pid = pid
        self._start = (time.perf_counter(), cpu_seconds(pid), time.process_time())

    def rates(self, count: int) -> dict[str, float]:
        elapsed = time.perf_counter() - self._start[0]
        used = cpu_seconds(self._pid) - self._start[1]
        return {
            "per_second": count / elapsed,
            "per_cpu_second": count / used,
            "server_busy": used / elapsed,
            "load_busy": (time.process_time() - self._start[2]) / elapsed,
        }


@contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def simulated_card() -> Iterator[str]:
    """The spec of a FIFO that another process keeps full from the OS pool."""
    with tempfile.TemporaryDirectory() as directory:
        fifo = Path(directory) / "card"
        os.mkfifo(fifo)
        with running("dd", "if=/dev/urandom", f"of={fifo}", "bs=64k", "status=none"):
            yield f"device:{fifo}"


def enroll(state: Path, count: int) -> list[Credentials]:
    names = state.with_name("names.txt")
    names.write_text("".join(f"device-{number}\n" for number in range(count)))
    command = [*QEAAS, "enroll", "--list", str(names), "--host", HOST, "--state", str(state)]
    output = subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True)
    return [Credentials.decode(row["credentials"]) for row in csv.DictReader(output.splitlines())]


@dataclass(frozen=True)
class Server:
    pid: int
    coaps_port: int
    https_port: int


@contextmanager
def qeaas_serve(state: Path, *flags: str) -> Iterator[Server]:
    place = ("--bind", HOST, "--coaps-port", "0", "--https-port", "0", "--log-level", "warning")
    with running(*QEAAS, "serve", "--state", state, *place, "--admin-port", "0", *flags) as process:
        ports: dict[str, int] = {}
        for line in process.stdout or ():
            for scheme, port in re.findall(r"(coaps|https)://[\d.]+:(\d+)", line):
                ports[scheme] = int(port)
            if len(ports) == 2:
                break
        else:
            raise SystemExit("qeaas serve did not start")
        yield Server(process.pid, ports["coaps"], ports["https"])
