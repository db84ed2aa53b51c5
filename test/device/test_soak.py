"""Long runs. QENTROPY_SOAK sets the number of refills."""

import os
import random
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from entropy.helpers import Fifo
from link import DOWN, UP
from support.commands import eventually

REFILLS = int(os.environ.get("QENTROPY_SOAK", 1200))
ROUNDS = max(3, REFILLS // 5000)
DEVICES = [
    # (enrolment, whether it keeps the connection, bytes, its share of the refills)
    (("--path", "direct"), True, 32, 0.4),
    (("--path", "mixed"), True, 200, 0.3),
    (("--path", "mixed"), False, 32, 0.15),
    (("--path", "direct"), False, 1024, 0.1),
    (("--path", "mixed", "--mode", "certificate"), False, 32, 0.05),
]


def bad_weather(seed):
    """Loses, doubles and delays three datagrams in a hundred each."""
    dice, held = random.Random(seed), {UP: [], DOWN: []}

    def script(datagram):
        roll, waiting = dice.randrange(100) // 3, held[datagram.direction]
        if roll == 0:
            return []
        if roll == 1:
            waiting.append(datagram.data)
            return []
        passed = [datagram.data] * (2 if roll == 2 else 1) + waiting
        waiting.clear()
        return passed

    return script


def test_soak(online, serve, make_link, cleanup, tmp_path):
    qrng = Fifo(tmp_path / "qrng")
    cleanup.callback(qrng.unplug)
    flags = ("--allow-anonymous", "--source", qrng.spec, "--rate", "0", "--anonymous-rate", "0")
    server = serve(*flags)
    links = [make_link(server.coaps_port, bad_weather(seed)) for seed in range(len(DEVICES))]
    boards = [
        online(link.carry(server.enroll(*enrolment)), keep=keep, retransmit=30, timeout=30000)
        for link, (enrolment, keep, _, _) in zip(links, DEVICES, strict=True)
    ]
    idle = [board.heap().live for board in boards]

    def work(board, size, count):
        return [board.refill_many(min(200, count - done), size) for done in range(0, count, 200)]

    results = []
    for number in range(ROUNDS):
        with ThreadPoolExecutor(len(boards)) as pool:
            jobs = [
                pool.submit(work, board, size, -(-int(REFILLS * share) // ROUNDS))
                for board, (_, _, size, share) in zip(boards, DEVICES, strict=True)
            ]
            time.sleep(0.3)
            if number % 3 < 2:
                server.stop(9 if number % 3 else 15)
                server = serve(*flags)
                for link in links:
                    link.server, link.seen = ("127.0.0.1", server.coaps_port), []
            else:
                qrng.produce = bytes
                eventually(lambda server=server: server.metric("source_failures_total"))
                qrng.produce = os.urandom
            results += [result for job in jobs for result in job.result()]
        qrng.sent.clear()

    errors = {error.partition(":")[0] for r in results for error in r.errors.split("|") if error}
    total = sum(board.statistics().refills + board.statistics().failures for board in boards)
    print(f"{total} refills, {sum(result.failed for result in results)} refused: {errors}")
    assert total >= REFILLS
    assert errors <= {"no direct entropy"}
    assert not any(result.repeats for result in results)
    for board, live in zip(boards, idle, strict=True):
        eventually(lambda board=board: board.refill(32) == "ok")
        board.disconnect()
        assert board.heap().live == live


@pytest.mark.parametrize("number", os.environ.get("QENTROPY_DIEHARDER", "0 8 15 100").split())
def test_dieharder_finds_no_wiring_fault(boot, number):
    """With no radio and a fixed input, the output and so the verdict are always the same."""
    board = boot(build="mutual")
    board.begin_local()
    board.add_entropy(bytes(range(32)), 256)
    board.send("stream")
    command = ["dieharder", "-g", "200", "-d", number, "-p", "10"]
    report = subprocess.run(command, stdin=board.process.stdout, capture_output=True, text=True)
    board.kill()
    print(report.stdout)
    assert re.search("PASSED|WEAK", report.stdout), report.stdout + report.stderr
    assert "FAILED" not in report.stdout
