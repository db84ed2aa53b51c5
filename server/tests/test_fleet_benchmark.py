"""The benchmarks of a fleet run and report. Their speed and memory are not judged here."""

import json
import subprocess
import sys

from support.commands import REPOSITORY


def test_every_device_of_a_small_fleet_is_served():
    command = [sys.executable, REPOSITORY / "extras/bench/fleet.py", "--quick", "--json"]
    fleets = json.loads(subprocess.check_output(command))["fleets"]
    assert [(fleet["devices"], fleet["served"]) for fleet in fleets] == [(50, 50), (100, 100)]


def test_the_registries_are_compared():
    command = [sys.executable, REPOSITORY / "extras/bench/registry.py", "--quick", "--json"]
    results = json.loads(subprocess.check_output(command))
    assert (results["refills"], results["fleets"][0]["devices"]) == (32, 100)
    assert results["postgres_to_sqlite"] > 0
