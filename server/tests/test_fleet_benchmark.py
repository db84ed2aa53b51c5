"""The fleet benchmark runs and reports. Its speed and memory are not judged here."""

import json
import subprocess
import sys

from support.commands import REPOSITORY


def test_every_device_of_a_small_fleet_is_served():
    command = [sys.executable, REPOSITORY / "extras/bench/fleet.py", "--quick", "--json"]
    fleets = json.loads(subprocess.check_output(command))["fleets"]
    assert [(fleet["devices"], fleet["served"]) for fleet in fleets] == [(50, 50), (100, 100)]
