"""Long runs. QENTROPY_SOAK sets the number of refills."""

import dataclasses
import itertools
import json
import math
import os
import random
import re
import signal
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from entropy.helpers import Fifo
from link import DOWN, UP
from postgres_cluster import Cluster
from support import registries
from support.commands import eventually
from test_fleet import Fleet

REFILLS = int(os.environ.get("QENTROPY_SOAK", 1200)) // 2  # on each kind of registry
ROUNDS = max(4, min(REFILLS // 1000, 48))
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


class Soak:
    """A server, boards behind bad links, and what befalls the server while they refill."""

    def __init__(self, folder, serve, make_link, online, qrng, cluster):
        self.folder, self.qrng, self.cluster = folder, qrng, cluster
        self._make_link, self._online, self.links, self.boards = make_link, online, [], []
        rates = ("--rate", "0", "--anonymous-rate", "0")
        self._serve = lambda: serve("--allow-anonymous", "--source", qrng.spec, *rates)
        self.server = self._serve()
        self.fleet = Fleet(self.server)

    def add_board(self, credentials, **settings):
        self.links.append(self._make_link(self.server.coaps_port, bad_weather(len(self.links))))
        line = self.links[-1].carry(credentials)
        board = self._online(line, retransmit=30, timeout=30000, **settings)
        self.boards.append(board)
        return board

    def restart_server(self, number=signal.SIGTERM):
        self.server.stop(number)
        self.server = self._serve()
        for link in self.links:
            link.server = ("127.0.0.1", self.server.coaps_port)

    def kill_server(self):
        self.restart_server(signal.SIGKILL)

    def fail_source(self):
        before = self.server.metric("source_failures_total")
        self.qrng.produce = bytes
        eventually(lambda: self.server.metric("source_failures_total") > before)
        self.qrng.produce = os.urandom

    def lose_registry(self):
        """The backup is from before this round's rotations and its revocation."""
        registries.lose(self.server.state)
        self.fleet.run("restore", self.folder / "backup.zip")
        # Until its next look, the server reads the lost file, and knows nobody who is added now.
        with self.server.https(token=self.server.new_token(uuid.uuid4().hex)) as client:
            eventually(lambda: client.request("GET", "/metrics").status == 200)

    def restart_database(self, number=signal.SIGINT):
        self.cluster.stop(number)
        time.sleep(0.3)
        self.cluster.start()

    def crash_database(self):
        self.restart_database(signal.SIGQUIT)

    def rows(self):
        return json.loads(self.fleet.run("devices", "--json"))

    def has_rotated(self):
        for board in self.boards:
            assert board.refill(32) == "ok"
        return not any(row["not_rotated"] for row in self.rows())


MISHAPS = {
    "sqlite": [Soak.restart_server, Soak.kill_server, Soak.lose_registry, Soak.fail_source],
    "postgres": [Soak.restart_database, Soak.lose_registry, Soak.crash_database, Soak.kill_server],
}
# No other mishap may cost a refill. An emptied database, unlike a lost file, knows no device.
EXCUSES = {
    (Soak.fail_source, "sqlite"): "no direct entropy",
    (Soak.lose_registry, "postgres"): "unknown or revoked device",
}


def work(board, size, count):
    return [board.refill_many(min(200, count - done), size) for done in range(0, count, 200)]


def causes(results):
    return {error.partition(":")[0] for result in results for error in result.errors.split("|")}


def recovers(board):
    eventually(lambda: board.refill(32) == "ok")


@pytest.mark.parametrize("registry", MISHAPS)
def test_soak(online, serve, make_link, cleanup, tmp_path, registry):
    """In each round a board joins, one is revoked and all rotate, while one mishap occurs."""
    cleanup.callback((qrng := Fifo(tmp_path / "qrng")).unplug)
    if cluster := cleanup.enter_context(Cluster()) if registry == "postgres" else None:
        registries.share(tmp_path / "state", cluster.new_database())
    soak = Soak(tmp_path, serve, make_link, online, qrng, cluster)
    fleet, invitation = soak.fleet, soak.fleet.invite(uses=ROUNDS)
    boards = [soak.add_board(soak.server.enroll(*how), keep=keep) for how, keep, _, _ in DEVICES]
    idle = [board.heap().live for board in boards]

    revoked, total, refused = [], 0, 0
    for number, mishap in zip(range(ROUNDS), itertools.cycle(MISHAPS[registry]), strict=False):
        stolen = soak.server.enroll(name=f"stolen-{number}")
        revoked.append(stolen)
        joiner = soak.add_board(invitation, build="kem")
        if mishap is Soak.lose_registry:  # a backup cannot bring back a board that joined after it
            recovers(joiner)
            (tmp_path / "backup.zip").unlink(missing_ok=True)
            fleet.run("backup", tmp_path / "backup.zip")
        fleet.run("revoke", f"stolen-{number}")
        fleet.run("rotate", "--all")
        counts = [math.ceil(REFILLS * share / ROUNDS) for *_, share in DEVICES]
        sizes = [size for _, _, size, _ in DEVICES]
        with ThreadPoolExecutor(len(boards) + 1) as pool:
            jobs = pool.map(work, [*boards, joiner], [*sizes, 32], [*counts, 2])
            time.sleep(random.Random(number).uniform(0, 0.3))
            mishap(soak)
            results = list(itertools.chain.from_iterable(jobs))
        excused = {"", EXCUSES.get((mishap, registry))}
        assert causes(results[:-1]) <= excused, (number, mishap.__name__)
        # While the registry cannot be written, a board that wants to join is told to come back.
        assert causes(results[-1:]) <= {*excused, "request refused"}, (number, mishap.__name__)
        assert not any(result.repeats for result in results)
        refused += sum(result.failed for result in results)
        total += sum(counts) + 2
        qrng.sent.clear()
        for board in boards:
            recovers(board)
        for link in soak.links:
            link.seen = []

    fleet.run("rotate", "--all")
    eventually(soak.has_rotated)
    rows = soak.rows()
    assert not any(row["likely_clone"] for row in rows)
    assert sum(bool(row["invitation"]) for row in rows) == ROUNDS
    for stolen in revoked:
        thief = online(dataclasses.replace(stolen, port=soak.server.coaps_port))
        assert thief.refill(32).startswith("unknown or revoked")
    for board, live in zip(boards, idle, strict=True):
        board.disconnect()
        assert board.heap().live == live
    rotations = fleet.run("history", "--json").count('"rotated"')
    print(f"{total} refills, {refused} refused, {ROUNDS} joins, {rotations} rotations")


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
