"""Requests and cold refills that one `qeaas serve` worker answers, beside baselines.

The contestants take turns in short rounds, and each figure is the median over the rounds.
`server_busy` near 1 shows that the server, not the load generator, set the pace.
"""

import secrets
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
from OpenSSL import SSL
from reporting import make_parser, report
from serving import HOST, Meter, Server, enroll, qeaas_serve, running, simulated_card

from qeaas.client import Client
from qeaas.client.contexts import for_device
from qeaas.credentials import Credentials
from qeaas.modes import Mode
from qeaas.service.callers import Caller
from qeaas.service.metrics import ROW_SIZE, Metrics
from qeaas.service.rates import SLOTS, Rates
from qeaas.service.usage import Usage
from qeaas.settings import Settings
from qeaas.state.fleet import Fleet
from qeaas.state.model import Device
from qeaas.tls import algorithms, binding
from qeaas.tls.channel import Channel

CLIENTS = 16
DEVICES = 100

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


def measure_refills(server: Server, devices: list[SSL.Context], seconds: float) -> Figures:
    count = round(1000 * seconds)  # few enough to finish before any hello's timer, at one second
    links = [coap_load.Link(server.coaps_port, devices[n % len(devices)]) for n in range(count)]
    meter = Meter(server.pid)
    coap_load.send_refills(links, CLIENTS)
    return meter.rates(count)


def handshakes_in_memory(credentials: Credentials, seconds: float) -> float:
    """The same handshake with no socket, loop or look-up. Only the server's half is timed."""
    client_context = for_device(credentials)
    context = binding.new_context(
        datagram=True,
        groups=algorithms.POST_QUANTUM_GROUPS,
        signatures=algorithms.DEVICE_SIGNATURES,
    )
    context.set_tls13_ciphersuites(algorithms.DEVICE_SUITES)
    binding.serve_keys(context, lambda *_: credentials.key or b"")
    spent, count = 0.0, 0
    end = time.perf_counter() + seconds
    while not count or time.perf_counter() < end:
        client = Channel(client_context, server=False, mtu=coap_load.MTU)
        client.feed(b"")
        server = None
        while server is None or not server.closed:
            if client.established:
                client.close()
            datagram = client.output()
            start = time.thread_time()
            server = server or Channel(context, server=True, mtu=coap_load.MTU)
            server.feed(datagram)
            answer = server.output()
            spent += time.thread_time() - start
            client.feed(answer)
        start = time.thread_time()
        del server
        spent += time.thread_time() - start
        count += 1
    return count / spent


def bookkeeping_seconds(state: Path, count: int) -> float:
    """Give the CPU time for each refill of its rate, its counters and its row of activity.

    Each refill is another device's, which is the worst case, since each then costs a row.
    """
    usage = Usage(Settings(), Rates([0.0] * SLOTS, b"salt"), Metrics([0.0] * ROW_SIZE, 0))
    ids = [secrets.token_hex(8) for _ in range(count)]
    callers = [Caller(id_, Device(id_, Mode.KEY, id_, None, 0, id=id_), (HOST, 0)) for id_ in ids]
    start = time.thread_time()
    for caller in callers:
        usage.handshake_wait(caller)
        usage.seen(caller)
        usage.refilled_by_handshake(caller)
    Fleet(state).record(usage.take_activity())
    return (time.thread_time() - start) / count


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


def run(stack: ExitStack, rounds: int, seconds: float) -> dict[str, object]:
    state = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "state"
    fleet = enroll(state, DEVICES)
    credentials = fleet[0]
    card = stack.enter_context(simulated_card())
    server = stack.enter_context(qeaas_serve(state, "--rate", "0", "--source", card))
    with Client(f"coaps://{HOST}:{server.coaps_port}", credentials=credentials) as client:
        while client.request("GET", "/entropy/direct").status == 503:
            time.sleep(0.1)
    devices = [for_device(device) for device in fleet]

    def ours(path: str, size: int) -> Contestant:
        target = f"/entropy/{path}?n={size}"
        return Contestant(f"qeaas {path}", server.pid, server.coaps_port, devices[0], target, size)

    contestants = [ours("mixed", 32), *start_baselines(stack)]
    contestants += [ours(path, size) for path in ("mixed", "direct") for size in (8, 1024)]
    requests: list[list[Figures]] = [[] for _ in contestants]
    ratios = []
    refills = []
    for _ in range(rounds):
        for who, rows in zip(contestants, requests, strict=True):
            rows.append(measure_requests(who, seconds))
        secured, bare = requests[0][-1], requests[1][-1]
        refills.append(measure_refills(server, devices, seconds))
        in_memory = handshakes_in_memory(credentials, seconds)
        bookkeeping = bookkeeping_seconds(state, round(10_000 * seconds))
        ratios.append(
            {
                "secured_to_bare": secured["per_second"] / bare["per_second"],
                "secured_to_bare_by_cpu": secured["per_cpu_second"] / bare["per_cpu_second"],
                "in_memory_per_cpu_second": in_memory,
                "refills_to_in_memory": refills[-1]["per_cpu_second"] / in_memory,
                "bookkeeping_share_of_refill": bookkeeping * refills[-1]["per_cpu_second"],
            }
        )
    return {
        "requests": [
            {"server": who.name, "bytes": who.size, **medians(rows)}
            for who, rows in zip(contestants, requests, strict=True)
        ],
        "cold_refills": [medians(refills)],
        **medians(ratios),
    }


def main() -> None:
    args = make_parser(__doc__).parse_args()
    with ExitStack() as stack:
        results = run(stack, 1, 0.1) if args.quick else run(stack, 7, 0.5)
    report(results, as_json=args.json)


if __name__ == "__main__":
    main()
