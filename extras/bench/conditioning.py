"""Raw megabytes a second that one core tests and conditions. A PCIe-240M gives 30."""

import asyncio
import math
import os
import time
from contextlib import suppress

from reporting import make_parser, report
from serving import simulated_card

from qeaas.entropy import MAX_DIRECT, SourceSettings, Unavailable, open_supply
from qeaas.entropy.conditioner import Conditioner
from qeaas.entropy.health.battery import HealthTests
from qeaas.entropy.health.findings import Effort
from qeaas.entropy.sources.base import READ_SIZE

CARD_MB_PER_SECOND = 30


def conditioner_alone(claim: float, size: int) -> dict[str, object]:
    conditioner = Conditioner(claim)
    seconds = 0.0
    output = 0
    for _ in range(size // READ_SIZE):
        raw = os.urandom(READ_SIZE)
        start = time.thread_time()
        output += len(conditioner.feed(raw))
        seconds += time.thread_time() - start
    return _row("tests and hash", claim, size, output, seconds)


async def whole_supply(claim: float, size: int) -> dict[str, object]:
    """Through a FIFO, the reader's thread, its buffer and `direct()`; the writer is not counted."""
    with simulated_card() as spec:
        async with open_supply(SourceSettings(sources=(spec,), min_entropy=claim)) as supply:
            first = supply.health().sources[0].raw_bytes
            start = time.process_time()
            output = raw = 0
            while raw < size:
                await asyncio.sleep(0)
                with suppress(Unavailable):
                    output += len(await supply.direct(MAX_DIRECT))
                (source,) = supply.health().sources
                if source.failures:
                    raise SystemExit(f"the source was quarantined: {source.detail}")
                raw = source.raw_bytes - first
            return _row("whole supply", claim, raw, output, time.process_time() - start)


def false_alarms(claim: float, size: float) -> dict[str, object]:
    """Test the OS pool, searching at least as often as the server does at the card's speed."""
    tests = HealthTests(claim)
    efforts = [Effort.QUICK, Effort.NO_SEARCH, Effort.NO_SEARCH, Effort.NO_SEARCH] * 32
    efforts[0] = Effort.THOROUGH
    count = math.ceil(size / tests.block_size)
    alarms = sum(
        bool(tests.examine(os.urandom(tests.block_size), efforts[index % len(efforts)]).failures)
        for index in range(count)
    )
    return {"claim": claim, "bytes": count * tests.block_size, "false_alarms": alarms}


def _row(path: str, claim: float, raw: int, output: int, seconds: float) -> dict[str, object]:
    return {
        "path": path,
        "claim": claim,
        "raw_mb_per_cpu_second": raw / seconds / 1e6,
        "output_mb_per_cpu_second": output / seconds / 1e6,
        "times_the_card": raw / seconds / 1e6 / CARD_MB_PER_SECOND,
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument(
        "--false-alarms", metavar="GB", type=float, help="count them in so many sound bytes instead"
    )
    args = parser.parse_args()
    if args.false_alarms:
        report({"runs": [false_alarms(7, args.false_alarms * 1e9)]}, as_json=args.json)
        return
    size = (4 if args.quick else 128) * 2**20
    rows = [conditioner_alone(7, size), conditioner_alone(5, size)]
    rows.append(asyncio.run(whole_supply(7, size)))
    report({"runs": rows}, as_json=args.json)


if __name__ == "__main__":
    main()
