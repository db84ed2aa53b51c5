"""Fleets that wake at once, and refills on a lossy link, each against a fresh server.

The boards are the library's own client code with wolfSSL, many in one process. Each has an address
of its own on loopback and makes one refill, with the default timers and timeout.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from fleet import peak_megabytes
from reporting import make_parser, report
from serving import enroll, qeaas_serve, simulated_card

from qeaas.credentials import Credentials
from qeaas.sketch.flags import build_options

sys.path.append(str(Path(__file__).parents[1] / "host"))

from host_cache import ROOT, exclusive
from sketch_builder import build, keyed_folder


@dataclass(frozen=True)
class Wake:
    """`loss` is the share of datagrams lost each way, and `delay_ms` the round trip.

    With `keep`, the boards do not close their connections.
    """

    size: int = 32
    within_ms: int = 1000
    timeout_ms: int = 8000
    loss: float = 0
    delay_ms: int = 0
    keep: int = 0


class Outcome(NamedTuple):
    ms: int
    connections: int
    status: str


class Case(NamedTuple):
    name: str
    devices: int
    path: str
    wake: Wake
    flags: tuple[str, ...] = ()


_FEW = ("--max-handshakes", "20")
CASES = (
    Case("storm", 5000, "mixed", Wake()),
    Case("storm, direct", 5000, "direct", Wake()),
    Case("storm, 64 bytes", 5000, "mixed", Wake(size=64)),
    Case("storm, 300 ms away, never closing", 5000, "mixed", Wake(delay_ms=300, keep=1)),
    Case("storm, 20 places", 5000, "mixed", Wake(), _FEW),
    Case("storm, 20 places, 64 bytes", 5000, "mixed", Wake(size=64), _FEW),
    Case("storm, 20 places, 50 ms away", 5000, "mixed", Wake(delay_ms=50), _FEW),
    Case("a fifth lost, 64 bytes", 1000, "mixed", Wake(size=64, within_ms=10_000, loss=0.2)),
)


def program() -> Path:
    sketch = keyed_folder("storm", ROOT) / "Storm"
    with exclusive(sketch):
        shutil.copytree(Path(__file__).with_name("Storm"), sketch, dirs_exist_ok=True)
        (sketch / "build_opt.h").write_text(build_options("default"))
        return Path(shutil.copy(build(sketch), sketch.parent))


def wake_up(sketch: Path, fleet: Sequence[Credentials], wake: Wake) -> list[Outcome]:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    lines = [*map(str, vars(wake).values()), *(board.encode() for board in fleet)]
    with tempfile.TemporaryDirectory() as flash:
        output = subprocess.check_output(
            sketch, input="\n".join(lines), text=True, env={"QENTROPY_HOST_FLASH": flash}
        )
    rows = (line.split(maxsplit=2) for line in output.splitlines())
    return [Outcome(int(ms), int(count), status.partition(":")[0]) for ms, count, status in rows]


def measure(sketch: Path, state: Path, fleet: list[Credentials], case: Case) -> dict[str, object]:
    with simulated_card() as card:
        flags = ("--source", card, *case.flags)
        with qeaas_serve(state, *flags) as server:
            boards = [replace(board, port=server.coaps_port, path=case.path) for board in fleet]
            outcomes = sorted(wake_up(sketch, boards[: case.devices], case.wake))
            peak = peak_megabytes(server.pid)
    failures = Counter(outcome.status for outcome in outcomes)
    return {
        "case": case.name,
        "devices": len(outcomes),
        "served": failures.pop("ok", 0),
        "started_again": sum(outcome.connections > 1 for outcome in outcomes),
        "p99_ms": outcomes[len(outcomes) * 99 // 100].ms,
        "slowest_ms": outcomes[-1].ms,
        "peak_mb": peak,
        "failures": ", ".join(f"{count} {status}" for status, count in failures.items()),
    }


def main() -> None:
    args = make_parser(__doc__).parse_args()
    sketch = program()
    with tempfile.TemporaryDirectory() as directory:
        state = Path(directory) / "state"
        fleet = enroll(state, 50 if args.quick else max(case.devices for case in CASES))
        rows = [measure(sketch, state, fleet, case) for case in CASES[: 1 if args.quick else None]]
    report({"cases": rows}, as_json=args.json)
    if any(row["failures"] for row in rows):
        raise SystemExit("some devices were not served")


if __name__ == "__main__":
    main()
