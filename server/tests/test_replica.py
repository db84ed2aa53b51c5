"""A worker's copy of the keys, as it follows a database that others write, lock and put back."""

import shutil
import threading
import time
from contextlib import ExitStack, closing

import psycopg
import pytest
from support.commands import enroll, eventually, succeeds
from support.joining import found, rotate
from support.registries import ON_POSTGRES, fleet_of, put_back, snapshot, sql, url_of

from qeaas.modes import Mode
from qeaas.state.enrolment import new_key
from qeaas.state.folder import State
from qeaas.state.model import Activity, Device, Event, NotCaughtUp, StateError
from qeaas.state.postgres import shared_registry
from qeaas.state.postgres.connections import Link
from qeaas.state.store import Receipt

pytestmark = ON_POSTGRES


@pytest.fixture
def follow(state, tmp_path):
    """Give the registry of a server on another machine."""
    with ExitStack() as stack:

        def start(folder=None, grace=3600):
            State(state).close()
            opened = State(folder or shutil.copytree(state, tmp_path / "machine"))
            stack.enter_context(closing(opened)).registry.follow(grace)
            return opened.registry

        yield start


def now_finds(registry, identity):
    since = time.monotonic()
    eventually(lambda: registry.caught_up_to() > since)
    try:
        return registry.find(Mode.KEY, identity)
    except NotCaughtUp:
        return now_finds(registry, identity)


def test_it_follows_each_kind_of_change(state, follow):
    registry, offered = follow(), Device("offered", Mode.KEY, *new_key(), 0)
    board = enroll(state, name="board")
    assert now_finds(registry, board.id).key == board.key and registry.changed()
    assert now_finds(registry, board.id) and not registry.changed()
    with closing(State(state)) as command:
        command.registry.offer([offered], replace=False)
        assert now_finds(registry, offered.identity).key == offered.key
        command.registry.withdraw([offered])
    assert now_finds(registry, offered.identity) is None
    new = rotate(state, "board", board.id)
    assert now_finds(registry, board.id).old_key == board.key
    sql(state, "UPDATE members SET name = 'renamed'")
    assert now_finds(registry, new.identity).name == "renamed"
    sql(state, "TRUNCATE keys")
    assert now_finds(registry, new.identity) is None


def test_a_miss_is_final_only_once_the_database_has_been_asked(state, follow):
    registry = follow()
    for _ in range(5):
        board = enroll(state)
        try:
            assert registry.find(Mode.KEY, board.id).key == board.key
        except NotCaughtUp:
            assert now_finds(registry, board.id).key == board.key
    with pytest.raises(NotCaughtUp):
        registry.find(Mode.KEY, "stranger")
    assert now_finds(registry, "stranger") is None


def test_no_lookup_and_no_flood_asks_the_database(state, follow, monkeypatch):
    board, registry, askers = enroll(state), follow(), []
    wait = Link.wait
    monkeypatch.setattr(
        Link, "wait", lambda *a, **k: askers.append(threading.current_thread()) or wait(*a, **k)
    )
    started = time.monotonic()
    for number in range(40_000):
        with pytest.raises(NotCaughtUp):
            registry.find(Mode.KEY, f"{number:08}")
    assert registry.find(Mode.KEY, board.id) and registry.changed()
    assert threading.current_thread() not in askers
    assert len(askers) < 10 + 20 * (time.monotonic() - started)
    assert len(registry._missed) < 20_000


def test_a_slow_commit_is_not_overtaken_and_skipped(state, follow):
    slow, quick, registry = enroll(state, name="slow"), enroll(state, name="quick"), follow()
    revoke = "UPDATE qeaas.members SET revoked = 1 WHERE name = %s"
    with psycopg.connect(url_of(state)) as open_transaction:
        open_transaction.execute(revoke, ["slow"])
        (second := threading.Thread(target=sql, args=(state, revoke, ["quick"]))).start()
        eventually(lambda: sql(state, "SELECT FROM pg_locks WHERE NOT granted"))
        assert not now_finds(registry, slow.id).revoked
    second.join()
    assert now_finds(registry, slow.id).revoked and now_finds(registry, quick.id).revoked


def test_a_database_that_goes_back_is_read_anew_even_at_the_same_number(state, follow):
    registry = follow()
    gone, come = enroll(state, name="gone"), enroll(state, name="come")
    assert now_finds(registry, gone.id)
    sql(
        state,
        "ALTER TABLE keys DISABLE TRIGGER note_delete; "
        f"DELETE FROM keys WHERE identity = '{gone.id}'; "
        "ALTER TABLE keys ENABLE TRIGGER note_delete; UPDATE commits SET mark = mark || 'other'",
    )
    assert now_finds(registry, gone.id) is None and now_finds(registry, come.id)


def test_the_machines_give_an_old_dump_its_revocations_and_rotations(state, follow, tmp_path):
    stolen, old = enroll(state, name="stolen"), enroll(state, name="board")
    earlier, elsewhere = snapshot(state), shutil.copytree(state, tmp_path / "elsewhere")
    registry = follow(state)
    succeeds("revoke", "stolen", "--state", elsewhere)
    new = rotate(state, "board", old.id)
    eventually(lambda: list(state.glob("revocations/*.json")))
    put_back(state, earlier)
    assert now_finds(registry, stolen.id).revoked
    eventually(lambda: sql(state, "SELECT FROM members WHERE revoked IS NOT NULL"))
    eventually(lambda: now_finds(registry, new.identity))
    assert found(elsewhere, new.identity).key == new.key and found(elsewhere, old.id).replaced


def test_a_lost_rotation_is_repeated_once_another_machine_has_repeated_the_one_before(
    state, follow, tmp_path
):
    old, earlier = enroll(state, name="board"), snapshot(state)
    first, second = (shutil.copytree(state, tmp_path / name) for name in ("first", "second"))
    between = rotate(first, "board", old.id)
    newest = rotate(second, "board", between.identity)
    put_back(state, earlier)
    follow(second)
    follow(first)
    eventually(lambda: found(state, newest.identity))
    assert found(state, newest.identity).key == newest.key
    assert found(state, between.identity).replaced


def test_a_lost_rotation_that_could_not_be_repeated_is_tried_again(state, follow, monkeypatch):
    old, earlier = enroll(state, name="board"), snapshot(state)
    new = rotate(state, "board", old.id)
    put_back(state, earlier)
    with monkeypatch.context() as patch:
        patch.setattr(shared_registry, "replay", lambda db, _: db.run("SELECT 1 / 0"))
        follow(state)
    assert found(state, new.identity) is None
    enroll(state)
    assert eventually(lambda: found(state, new.identity)).key == new.key


def test_only_a_revocation_outlasts_the_grace(state, follow):
    board, stolen = enroll(state), enroll(state, name="stolen")
    succeeds("revoke", "stolen", "--state", state)
    registry = follow(grace=2)
    with psycopg.connect(url_of(state)) as maintenance:
        maintenance.execute("LOCK qeaas.registry")
        eventually(registry.is_too_old)
        with pytest.raises(StateError, match="--registry-grace"):
            registry.find(Mode.KEY, board.id)
        assert registry.find(Mode.KEY, stolen.id).revoked and registry.changed()
    assert now_finds(registry, board.id).key == board.key


def test_a_machine_that_freezes_with_the_write_lock_loses_it(state):
    with closing(State(state)) as frozen, pytest.raises(StateError), frozen.store(0.5).writing():
        enroll(state)
    assert sql(state, "SELECT count(*) FROM members") == [(1,)]


def test_a_batch_that_is_sent_twice_counts_once_whatever_its_text(state):
    board, fleet = enroll(state).id, fleet_of(state)
    batch = {board: Activity(refills=1, refused_at=1.0, refusal="a\0b\udcff \\u0000")}
    for receipt in (("a", 0), ("a", 0), ("b", 0), ("a", 1), ("a", 1)):
        fleet.record(batch, Receipt(*receipt))
    (row,) = fleet.page().rows
    assert (row.activity.refills, row.activity.refusal) == (3, "a\ufffdb\ufffd \\u0000")
    fleet.note(Event(1.0, "quarantined", "source", "\0"))
    assert fleet.history("source")[0].detail == "\ufffd"
