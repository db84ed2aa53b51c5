"""The README's commands and its sketch, as they stand."""

import subprocess

from follower import follow, new_clone, steps_of
from host_cache import ROOT

README = ROOT / "README.md"
INSTALL = "python3 -m venv .venv && .venv/bin/pip install ./server && "


def test_the_readme_works_as_written(tmp_path):
    clone = new_clone(tmp_path)
    assert INSTALL in README.read_text()
    # This part needs a package index, so it runs before the rest is cut off from the network.
    subprocess.run(["bash", "-c", INSTALL + "true"], cwd=clone, check=True)
    (page := clone / README.name).write_text(README.read_text().replace(INSTALL, ""))
    follow(page, clone)


def test_the_packages_that_it_names_are_those_that_the_tests_have():
    (command,) = (step.text for step in steps_of(README) if step.action == "skip")
    named = command.partition(" -y ")[2].split()
    assert named and set(named) <= set((ROOT / "test/packages.txt").read_text().split())
