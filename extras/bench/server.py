"""Requests and cold refills that one `qeaas serve` worker answers, beside baselines.

For requests the contestants take turns in short rounds, and each figure is the median over them.
`server_busy` near 1 shows that the server, not the load generator, set the pace.
"""

import shutil
import socket
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import coap_load
import refills
from OpenSSL import SSL
from reporting import make_parser, report
from serving import HOST, Meter, enroll, qeaas_serve, running, simulated_card

from qeaas.client import Client
from qeaas.client.contexts import for_device

CLIENTS = 16

Figures = dict[str, float]


@dataclass(frozen=True)
class Contestant:
    name: str
    pid: int
    port: int
    context: SSL.Context | None
    target: str
    size: int


def measure_requests(who: Contestant, seconds: float) -> Figures:
    with ExitStack() as stack:
        links = coap_load.open_links(stack, who.port, who.context, CLIENTS)
        meter = Meter(who.pid)
        latencies = coap_load.send_requests(links, who.target, who.size, seconds)
        figures = meter.rates(len(latencies))
    latencies.sort()
    return figures | {
        "median_ms": 1000 * latencies[len(latencies) // 2],
        "p99_ms": 1000 * latencies[len(latencies) * 99 // 100],
        "bytes_per_second": figures["per_second"] * who.size,
    }


def start_plain(stack: ExitStack, name: str, target: str, size: int, *command: str) -> Contestant:
    """Start a server whose last argument is its port, and wait until it answers a CoAP ping."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind((HOST, 0))
        port = probe.getsockname()[1]
    process = stack.enter_context(running(*command, str(port)))
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.settimeout(0.1)
        while process.poll() is None:
            probe.sendto(b"\x40\x00\x00\x00", (HOST, port))
            with suppress(TimeoutError):
                probe.recv(64)
                return Contestant(name, process.pid, port, None, target, size)
    raise SystemExit(f"{name} did not start")


def start_baselines(stack: ExitStack) -> list[Contestant]:
    libcoap = shutil.which("coap-server-notls") or shutil.which("coap-server")
    if libcoap is None:
        raise SystemExit("libcoap's coap-server is not installed (Debian: libcoap3-bin)")
    bare = str(Path(__file__).with_name("bare_aiocoap.py"))
    return [
        start_plain(stack, "aiocoap, plain UDP", "/entropy/mixed?n=32", 32, sys.executable, bare),
        start_plain(stack, "libcoap, plain UDP", "/time", 15, libcoap, "-v", "0", "-A", HOST, "-p"),
    ]


def medians(rounds: list[Figures]) -> Figures:
    return {name: statistics.median(row[name] for row in rounds) for name in rounds[0]}


def compare_requests(stack: ExitStack, rounds: int, seconds: float) -> dict[str, object]:
    state = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "state"
    (credentials,) = enroll(state, 1)
    card = stack.enter_context(simulated_card())
    server = stack.enter_context(qeaas_serve(state, "--rate", "0", "--source", card))
    with Client(f"coaps://{HOST}:{server.coaps_port}", credentials=credentials) as client:
        while client.request("GET", "/entropy/direct").status == 503:
            time.sleep(0.1)
    device = for_device(credentials)

    def ours(path: str, size: int) -> Contestant:
        target = f"/entropy/{path}?n={size}"
        return Contestant(f"qeaas {path}", server.pid, server.coaps_port, device, target, size)

    contestants = [ours("mixed", 32), *start_baselines(stack)]
    contestants += [ours(path, size) for path in ("mixed", "direct") for size in (8, 1024)]
    requests: list[list[Figures]] = [[] for _ in contestants]
    for _ in range(rounds):
        for who, rows in zip(contestants, requests, strict=True):
            rows.append(measure_requests(who, seconds))
    typical = [medians(rows) for rows in requests]
    secured, bare = typical[:2]
    return {
        "requests": [
            {"server": who.name, "bytes": who.size, **figures}
            for who, figures in zip(contestants, typical, strict=True)
        ],
        "secured_to_bare": secured["per_second"] / bare["per_second"],
        "secured_to_bare_by_cpu": secured["per_cpu_second"] / bare["per_cpu_second"],
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--refills", action="store_true", help="measure the cold refills only")
    args = parser.parse_args()
    results: dict[str, object] = {}
    if not args.refills:
        with ExitStack() as stack:
            results |= compare_requests(stack, *((1, 0.1) if args.quick else (7, 0.5)))
    results |= refills.measure(2 if args.quick else 200)
    report(results, as_json=args.json)


if __name__ == "__main__":
    main()
