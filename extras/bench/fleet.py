"""Distinct enrolled devices that wake within a minute, on one worker with the default limits.

Each has an address of its own on loopback, makes a cold refill with one request, and then
sleeps without closing, which is the worst case for the server's memory. Every fleet wakes at
the pace of 10,000 a minute and meets a fresh server.
"""

import re
import selectors
import socket
import tempfile
import time
from pathlib import Path

from coap_load import MTU, encode_options
from reporting import make_parser, report
from serving import HOST, cpu_seconds, enroll, own_address, qeaas_serve

from qeaas.client.contexts import for_device
from qeaas.credentials import Credentials
from qeaas.tls.channel import Channel

DEVICES_A_SECOND = 10_000 / 60

_REQUEST = b"\x40\x01\x00\x01" + encode_options("/entropy/mixed?n=32")
_CONTENT = 0x45  # 2.05
_PATIENCE = 10.0


class Device:
    """It never retransmits, so one that the server drops counts as not served."""

    def __init__(self, credentials: Credentials, number: int, port: int) -> None:
        self.woke = time.perf_counter()
        self.channel = Channel(for_device(credentials), server=False, mtu=MTU)
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind((own_address(number), 0))
        self.socket.connect((HOST, port))
        self.channel.feed(b"")
        self.socket.send(self.channel.output())

    def step(self) -> bytes | None:
        """Take one datagram, and give the entropy once it has come."""
        connected = self.channel.established
        for reply in self.channel.feed(self.socket.recv(2048)):
            if reply[1] == _CONTENT:
                return reply[-32:]
        if self.channel.established and not connected:
            self.channel.send(_REQUEST)
        if datagram := self.channel.output():
            self.socket.send(datagram)
        return None


def wake(fleet: list[Credentials], port: int) -> dict[bytes, float]:
    """Give each distinct reply, with the seconds that its device waited."""
    served = {}
    start, woken = time.perf_counter(), 0
    end = start + len(fleet) / DEVICES_A_SECOND + _PATIENCE
    with selectors.DefaultSelector() as awake:
        while (woken < len(fleet) or awake.get_map()) and (now := time.perf_counter()) < end:
            due = start + woken / DEVICES_A_SECOND if woken < len(fleet) else end
            if now >= due:
                device = Device(fleet[woken], woken, port)
                awake.register(device.socket, selectors.EVENT_READ, device)
                woken += 1
            for key, _ in awake.select(max(due - now, 0)):
                if entropy := key.data.step():
                    served[entropy] = time.perf_counter() - key.data.woke
                    awake.unregister(key.fileobj)
                    key.data.socket.close()
    return served


def peak_megabytes(pid: int) -> float:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def measure(count: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as directory:
        state = Path(directory) / "state"
        start = time.perf_counter()
        fleet = enroll(state, count)
        enrolling = time.perf_counter() - start
        with qeaas_serve(state, "--source", "os") as server:
            idle, cpu = peak_megabytes(server.pid), cpu_seconds(server.pid)
            start = time.perf_counter()
            waits = sorted(wake(fleet, server.coaps_port).values())
            cpu = cpu_seconds(server.pid) - cpu
            return {
                "devices": count,
                "served": len(waits),
                "enroll_seconds": enrolling,
                "seconds": time.perf_counter() - start,
                "cpu_seconds": cpu,
                "per_cpu_second": count / cpu,
                "p99_ms": 1000 * waits[len(waits) * 99 // 100],
                "idle_mb": idle,
                "peak_mb": peak_megabytes(server.pid),
            }


def main() -> None:
    args = make_parser(__doc__).parse_args()
    sizes = (50, 100) if args.quick else (1000, 3000, 10_000)
    fleets = [measure(count) for count in sizes]
    report({"fleets": fleets}, as_json=args.json)
    if any(fleet["served"] != fleet["devices"] for fleet in fleets):
        raise SystemExit("some devices were not served")


if __name__ == "__main__":
    main()
