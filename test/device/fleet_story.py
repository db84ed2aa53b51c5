"""Runs in a network namespace of its own; see test_fleet_example.py."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from board import Board as Console
from host_cache import ROOT
from sketch_builder import build
from support.commands import Server, eventually, succeeds

folder = Path(sys.argv[1])
OLD, NEW = "10.99.0.1", "10.99.0.77"


def ip(*commands):
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


class Board:
    def __init__(self, program, number):
        self.name = f"batch-7-02000000000{number}"
        self.flash, self.output = folder / f"flash{number}", folder / f"board{number}.txt"
        settings = {"FLASH": str(self.flash), "MAC": f"02:00:00:00:00:0{number}"}
        environment = os.environ | {f"QENTROPY_HOST_{name}": v for name, v in settings.items()}
        subprocess.Popen(program, stdout=self.output.open("w"), env=environment)

    def says(self, text, times=1):
        """Waits until it has said that so many more times."""
        line = f"{self.name}: {text}"
        goal = self.output.read_text().count(line) + times
        eventually(lambda: self.output.read_text().count(line) >= goal)

    def key(self):
        return next(self.flash.glob("qentropy_keys/????????")).read_bytes()


ip(
    "link set lo up",
    "link add lan type veth peer name other",
    "link set other up",
    "link set lan up",
)
ip(f"address add {OLD}/24 dev lan", "route add default dev lan")

with Server(folder / "state", "--bind", "0.0.0.0") as server:
    state = ("--state", server.state)
    sketch = shutil.copytree(ROOT / "examples/Fleet", folder / "Fleet")
    source = sketch / "Fleet.ino"
    source.write_text(source.read_text().replace("Policy(10000)", "Policy(500)"))
    succeeds("invite", "batch-7", "--uses", "3", "--sketch", sketch, *state)
    assert f"host={OLD};" in (sketch / "qentropy_credentials.h").read_text()
    program = build(sketch, ["-m32", "-Werror"], core=2)

    rotated, revoked, plain = boards = [Board(program, number) for number in (1, 2, 3)]
    for board in boards:
        board.says("ok")

    old_key = rotated.key()
    succeeds("rotate", rotated.name, *state)
    succeeds("revoke", revoked.name, *state)
    eventually(lambda: rotated.key() != old_key)
    revoked.says("unknown or revoked")

    ip(
        f"address del {OLD}/24 dev lan",
        f"address add {NEW}/24 dev lan",
        "route add default dev lan",
    )
    for board in (rotated, plain):
        board.says("ok", times=3)
    revoked.says("unknown or revoked")

    # A search for a name that nobody answers for must not hold up the next server's look-up.
    line = server.enroll()
    board = Console(folder / "flash4", build="kem")
    board.wifi()
    assert board.begin(replace(line, host="10.99.0.200", local="nobody.local")) == "ok"
    assert board.add_address(b"localhost", server.coaps_port) == "ok"
    board.configure(timeout=5000)
    assert board.refill(32) == "ok"
(folder / "told").touch()
