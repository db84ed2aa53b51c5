"""`enroll --force` locks nobody out until the new credentials have been handed over."""

import contextlib
import csv
import os
import select
import signal
import subprocess

import pytest
from support.commands import PATIENCE, QEAAS, enroll, fails, qeaas, succeeds
from support.mishaps import killed_at_each_step, listed, room_for, works
from support.registries import ON_BOTH, holds

from qeaas.credentials import Credentials

HOST = ("--host", "127.0.0.1")
MORE_THAN_A_PIPE_HOLDS = 600


def credentials_in(text):
    return [Credentials.decode(row["credentials"]) for row in csv.DictReader(text.splitlines())]


@pytest.fixture
def fleet(state, tmp_path):
    """Enroll some devices. Give their credentials, and the arguments that replace them all."""

    def make(count):
        (names := tmp_path / "names.txt").write_text("".join(f"m-{n}\n" for n in range(count)))
        arguments = ("enroll", "--list", names, "--force", "--state", state, *HOST)
        return credentials_in(succeeds(*arguments)), arguments

    return make


@contextlib.contextmanager
def waiting_on_a_pipe(arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*QEAAS, *arguments], text=True, **pipes) as process:
        try:
            assert select.select([process.stdout], [], [], PATIENCE)[0]
            yield process
        finally:
            process.kill()


@ON_BOTH
def test_both_keys_work_until_the_new_one_has_been_read(state, fleet):
    old, arguments = fleet(2)
    with waiting_on_a_pipe(arguments) as process:
        assert works(state, *old)
        assert [row["keys"] for row in listed(state)] == [2, 2]
        new = credentials_in(process.stdout.read())
        assert process.wait(PATIENCE) == 0
    assert works(state, *new) and not any(works(state, key) for key in old)
    assert [(row["id"], row["keys"]) for row in listed(state)] == [(key.id, 1) for key in new]


@ON_BOTH
def test_no_old_key_stays_in_the_file(state, fleet):
    old, arguments = fleet(MORE_THAN_A_PIPE_HOLDS)
    succeeds(*arguments)
    assert not holds(state, *(credentials.key for credentials in old))


@pytest.mark.parametrize("count", [2, MORE_THAN_A_PIPE_HOLDS])
@pytest.mark.parametrize("mishap", [signal.SIGINT, signal.SIGTERM, "closed pipe"])
def test_a_mishap_keeps_every_old_key_and_undoes_no_revocation(state, fleet, count, mishap):
    (stolen, *old), arguments = fleet(count)
    with waiting_on_a_pipe(arguments) as process:
        succeeds("revoke", "m-0", "--state", state)
        if mishap == "closed pipe":
            process.stdout.close()
        else:
            process.send_signal(mishap)
        assert process.wait(PATIENCE) != 0
        (line,) = process.stderr.read().splitlines()
    assert "nothing was enrolled" in line
    assert works(state, *old) and not works(state, stolen)
    assert [row["keys"] for row in listed(state)] == [0] + [1] * len(old)


@ON_BOTH
def test_a_revocation_on_the_way_holds_for_the_new_key_too(state, fleet):
    _, arguments = fleet(2)
    with waiting_on_a_pipe(arguments) as process:
        succeeds("revoke", "m-0", "--state", state)
        output, said = process.communicate()
    assert [works(state, key) for key in credentials_in(output)] == [False, True]
    assert "'m-0' was revoked or replaced meanwhile" in said


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_is_cut_short_replaces_nothing(state, fleet, tmp_path, unbuffered):
    old, arguments = fleet(3)
    room = 1 << 20
    (output := tmp_path / "output").write_bytes(bytes(room - 100))
    environment = {**os.environ, "PYTHONUNBUFFERED": unbuffered}
    with output.open("ab") as file, room_for(room):
        result = subprocess.run(
            [*QEAAS, *arguments], stdout=file, stderr=subprocess.PIPE, env=environment
        )
    assert result.returncode == 1 and b"nothing was enrolled" in result.stderr
    assert works(state, *old)


def test_a_disk_that_fills_at_any_step_replaces_all_or_none(state, fleet):
    working, arguments = fleet(100)
    statuses = set()
    for size in range(0, 160_000, 8192):
        with room_for(size):
            result = qeaas(*arguments)
        statuses.add(result.status)
        if result.status == 0:
            working = credentials_in(result.out)
        elif result.out:
            assert "so do all the old ones" in result.err
            assert works(state, *credentials_in(result.out))
        else:
            assert "nothing was enrolled" in result.err
        assert works(state, *working)
    assert statuses == {0, 1}


def test_a_kill_at_any_step_leaves_the_old_key_or_a_printed_one(tmp_path):
    old = enroll(tmp_path / "seed", name="board")
    for folder, output in killed_at_each_step(tmp_path, "enroll", "board", "--force", *HOST):
        assert works(folder, Credentials.decode(output) if output else old)


@ON_BOTH
def test_names_whose_credentials_were_lost_are_not_passed_over_as_enrolled(state, tmp_path):
    kept = enroll(state, name="kept")
    (names := tmp_path / "names.txt").write_text(
        "kept\n" + "".join(f"m-{n}\n" for n in range(MORE_THAN_A_PIPE_HOLDS))
    )
    arguments = ("enroll", "--list", names, "--only-new", "--state", state, *HOST)
    with waiting_on_a_pipe(arguments):
        pass
    assert "cut short" in fails(*arguments)
    new = credentials_in(succeeds(*arguments, "--force"))
    assert len(new) == MORE_THAN_A_PIPE_HOLDS and works(state, kept, *new)
    assert {row["keys"] for row in listed(state)} == {1}
