"""One fleet on SQLite and on a private PostgreSQL: start-up, memory, cold refills and joins.

The two servers take turns of a few milliseconds on one core, and are compared by CPU time, so that
a busy machine slows both alike. No device comes twice, so each refill costs a row of activity.
"""

import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import coap_load
from fleet import peak_megabytes
from reporting import make_parser, report
from serving import QEAAS, SERVER_CORE, Server, cpu_seconds, enroll, own_address, qeaas_serve

from qeaas.client.contexts import for_device
from qeaas.credentials import Credentials
from qeaas.state.folder import State
from qeaas.state.keyring import Keyring

sys.path.append(str(Path(__file__).resolve().parents[1] / "host"))

from postgres_cluster import Cluster, children_of

KINDS = ("sqlite", "postgres")
TURN = 16
_LAST_BATCH_SECONDS = 4.0  # within which a server has written its activity

Figures = dict[str, float]


def database_seconds(cluster: Cluster) -> float:
    """The CPU time of all its processes, and of those that have ended."""
    pid = cluster.pid
    ended = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
    total = sum(map(int, ended)) / os.sysconf("SC_CLK_TCK")
    for each in (pid, *children_of(pid)):
        with suppress(OSError):
            total += cpu_seconds(each)
    return total


def make_fleet(folder: Path, url: str, count: int) -> tuple[list[Credentials], float]:
    """Enroll into `folder`/sqlite and migrate a copy. Give the devices, and the move's seconds."""
    devices = enroll(folder / "sqlite", count)
    shutil.copytree(folder / "sqlite", folder / "postgres")
    start = time.perf_counter()
    command = [*QEAAS, "migrate", "--to", url, "--state", str(folder / "postgres")]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return devices, time.perf_counter() - start


def measure_start(folder: Path, tries: int) -> Figures:
    figures = {}
    for kind in KINDS:
        starts = []
        for _ in range(tries):
            with qeaas_serve(folder / kind, "--source", "os") as server:
                starts.append((cpu_seconds(server.pid), peak_megabytes(server.pid)))
        figures[f"{kind}_start_cpu_s"], figures[f"{kind}_mb"] = min(starts)
    return figures


def take_turn(servers: list[Server], devices: list[Credentials], first: int) -> None:
    contexts = [for_device(device) for device in devices[first : first + TURN]]
    for server in servers:
        links = [
            coap_load.Link(server.coaps_port, context, own_address(number))
            for number, context in enumerate(contexts, first)
        ]
        coap_load.send_refills(links)


def measure_refills(
    folder: Path, cluster: Cluster, devices: list[Credentials], turns: int
) -> Figures:
    count = turns * TURN
    devices = secrets.SystemRandom().sample(devices, count + TURN)
    with ExitStack() as stack:
        servers = [stack.enter_context(qeaas_serve(folder / k, "--source", "os")) for k in KINDS]
        stack.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        for pid in (0, *(server.pid for server in servers)):
            os.sched_setaffinity(pid, SERVER_CORE)

        def spent() -> list[float]:
            time.sleep(_LAST_BATCH_SECONDS)
            return [*(cpu_seconds(server.pid) for server in servers), database_seconds(cluster)]

        take_turn(servers, devices, count)  # which pays for all that is loaded on first use
        before = spent()
        for turn in range(turns):
            take_turn(servers[:: 1 if turn % 2 else -1], devices, turn * TURN)
        sqlite, postgres, database = (b - a for a, b in zip(before, spent(), strict=True))
    for kind in KINDS:
        with closing(State(folder / kind)) as state:
            counts = state.fleet.counts()
        if counts.enrolled - counts.never_seen != count + TURN:
            raise SystemExit(f"the server on {kind} did not record every refill")
    return {
        "refills": count,
        "sqlite_refills_per_cpu_second": count / sqlite,
        "postgres_refills_per_cpu_second": count / postgres,
        "postgres_to_sqlite": sqlite / postgres,
        "postgres_and_database_to_sqlite": sqlite / (postgres + database),
        "database_us_a_refill": 1e6 * database / count,
    }


def measure_joins(state: Path, cluster: Cluster, count: int) -> Figures:
    """Each is the two writes of a board's join: the request, and the first use of its key."""
    flags = ("--uses", str(count), "--host", "127.0.0.1", "--state", str(state))
    line = subprocess.check_output([*QEAAS, "invite", "batch", *flags], stderr=subprocess.DEVNULL)
    token = Credentials.decode(line.decode().strip()).invite or b""
    with closing(State(state)) as opened:
        keyring = Keyring(state, opened.store())
        own, database = time.process_time(), database_seconds(cluster)
        for number in range(count):
            grant = keyring.join(token, number.to_bytes(6), secrets.token_bytes(32))
            keyring.first_use(grant.identity)
        own, database = time.process_time() - own, database_seconds(cluster) - database
    return {"server_ms_a_join": 1000 * own / count, "database_ms_a_join": 1000 * database / count}


def main() -> None:
    args = make_parser(__doc__).parse_args()
    sizes, turns, joins = (
        ((100,), 2, 5) if args.quick else ((1000, 25_000, 50_000, 100_000), 1000, 300)
    )
    starts = []
    with Cluster() as cluster, ExitStack() as stack:
        for size in sizes:
            folder, url = Path(stack.enter_context(TemporaryDirectory())), cluster.new_database()
            devices, moving = make_fleet(folder, url, size)
            ((stored,),) = cluster.sql(f"SELECT pg_database_size('{url.rpartition('/')[2]}')")
            fleet = {"devices": size, "migrate_s": moving, "database_mb": stored / 1e6}
            starts.append(fleet | measure_start(folder, 1 if args.quick else 3))
        results = measure_refills(folder, cluster, devices, turns)
        results |= measure_joins(folder / "postgres", cluster, joins)
    report({"fleets": starts, **results}, as_json=args.json)


if __name__ == "__main__":
    main()
