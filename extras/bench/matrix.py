"""The QEaaS paper's matrix of key exchanges and signatures: examples/Benchmark under the emulator,
on good and bad links. It also prepares that sketch for a real board, and plots what it prints."""

import secrets
import shutil
import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from emulator import run
from firmware import SKETCH, Builder, Program, profile_flags
from matrix_plots import draw_links, draw_matrix
from matrix_rows import PHASES, POOL, Row, connections, median, parse, pool_costs
from reporting import make_parser, report
from testbed import Link, Testbed, enroll, testbed, trusting_ecdsa_ca

from qeaas.settings import Settings

HEADER = "qentropy_credentials.h"
LAN_MS = 10
# The round trip in milliseconds, and the share of datagrams lost in each direction.
BAD_LINKS = {
    "100 ms": (100, 0.0),
    "300 ms": (300, 0.0),
    "5% loss": (LAN_MS, 0.05),
    "20% loss": (LAN_MS, 0.2),
}
BAD_LINK_CASES = ("X25519 + ECDSA", "ML-KEM-512 + ML-DSA-44", "ML-KEM-512 + enrolled key")


def credentials_header(state: Path, *flags: str) -> str:
    name = f"benchmark-{secrets.token_hex(4)}"
    anonymous = enroll(state, name, "--path=mixed", "--mode=certificate", *flags)
    lines = {
        "QENTROPY_CREDENTIALS": enroll(state, name, "--path=mixed", *flags),
        "BENCHMARK_ML_DSA_SERVER": anonymous,
        "BENCHMARK_ECDSA_SERVER": trusting_ecdsa_ca(state, anonymous),
        "BENCHMARK_KEM_SERVER": enroll(state, name, "--path=mixed", "--mode=kem", *flags),
    }
    defines = "".join(f'#define {macro} "{line.encode()}"\n' for macro, line in lines.items())
    return f"// Keep this secret, and out of version control.\n#pragma once\n\n{defines}"


def prepare_sketch(folder: Path, state: Path, host: str | None) -> None:
    header = folder / HEADER
    if not header.is_file() or header.read_text().split() != (SKETCH / HEADER).read_text().split():
        raise SystemExit(f"error: {folder} is not a fresh copy of examples/Benchmark")
    text = credentials_header(state, *(["--host", host] if host else []))
    header.chmod(0o600)
    header.write_text(text)


def emulate(bed: Testbed, link: Link, runs: int, cases: Sequence[str] = ()) -> str:
    """What the sketch prints."""
    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(SKETCH, Path(scratch, SKETCH.name))
        chosen = f"|{'|'.join(cases)}|" if cases else ""
        choices = f'#define BENCHMARK_RUNS {runs}\n#define BENCHMARK_CASES "{chosen}"\n'
        (folder / HEADER).write_text(credentials_header(bed.state) + choices)
        program = Builder(profile_flags("every_mode")).with_one_time_kem(folder / "Benchmark.ino")
    try:
        printed = run(program, link=link).printed
    finally:
        _forget(program)
    if "# Done" not in printed:
        raise SystemExit(f"error: the sketch stopped early\n{printed}")
    return printed


def _forget(program: Program) -> None:
    """It holds one server's credentials, so the cache has no use for it."""
    shutil.rmtree(program.path.parent)
    program.path.parent.with_suffix(".lock").unlink()


def _on_bad_links(bed: Testbed, names: Sequence[str], runs: int) -> dict[str, list[Row]]:
    """All at once, since a lossy link waits in real time."""
    with ThreadPoolExecutor(len(names) * len(BAD_LINK_CASES)) as pool:
        started = {
            name: [
                pool.submit(emulate, bed, Link(bed, *BAD_LINKS[name]), runs, [case])
                for case in BAD_LINK_CASES
            ]
            for name in names
        }
    return {name: parse("".join(each.result() for each in jobs)) for name, jobs in started.items()}


def summarise(rows: Sequence[Row]) -> list[dict[str, object]]:
    """Medians of the connections that succeeded, and the wait that 95 in 100 stay under."""
    succeeded = connections(rows)
    table: list[dict[str, object]] = []
    for case in dict.fromkeys(row.case for row in rows if row.case != POOL):
        good = succeeded.get(case)
        if not good:
            raise SystemExit(f"error: no connection succeeded for {case}; the CSV says why")
        waits = sorted(row.network_us / 1e3 for row in good)
        table.append(
            {
                "case": case,
                "succeeded": len(good),
                "runs": sum(row.case == case for row in rows),
                **{column: median(good, column) for column in ("work", *PHASES)},
                "network_ms": statistics.median(waits),
                "network_ms_95": waits[(95 * len(waits) - 1) // 100],
                "bytes": statistics.median(row.sent + row.received for row in good),
            }
        )
    return table


def main() -> None:
    parser = make_parser(__doc__, plots=True)
    parser.add_argument("--csv", type=Path, metavar="FILE", help="read a board's output instead")
    board = parser.add_argument_group("to prepare a copy of examples/Benchmark for a real board")
    board.add_argument("--sketch", type=Path, metavar="DIR")
    board.add_argument("--state", type=Path, metavar="DIR", default=Settings().state)
    board.add_argument("--host", help="the server's address (default: this machine's)")
    args = parser.parse_args()
    if args.sketch:
        prepare_sketch(args.sketch, args.state, args.host)
        print(f"Wrote {args.sketch / HEADER}. Serve with --allow-anonymous --allow-classical.")
        return

    links: dict[str, list[Row]] = {}
    if args.csv:
        try:
            rows = parse(args.csv.read_text(errors="replace"))
        except OSError as error:
            raise SystemExit(f"error: cannot read {args.csv}: {error.strerror}") from None
        if not rows:
            raise SystemExit(f"error: {args.csv} has no rows from examples/Benchmark")
    else:
        runs = 2 if args.quick else 100
        with testbed() as bed:
            rows = parse(emulate(bed, Link(bed, LAN_MS), runs))
            links = _on_bad_links(bed, ["5% loss"] if args.quick else list(BAD_LINKS), runs)

    results: dict[str, object] = {
        "unit": rows[0].unit,
        "matrix": summarise(rows),
        "pool": [{"size": size, "work": work} for size, work in pool_costs(rows).items()],
        "links": [{"link": name} | row for name, each in links.items() for row in summarise(each)],
    }
    report(results, as_json=args.json)
    if args.plots:
        draw_matrix(rows, args.plots)
        if links:
            draw_links(links, args.plots)


if __name__ == "__main__":
    main()
