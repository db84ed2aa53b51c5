"""`qeaas rotate`, and the registry's side of a rotation."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from support.commands import enroll, fails, succeeds
from support.joining import admits, found, invite, join, rotate, rows
from support.mishaps import listed, works
from support.registries import ON_BOTH, ON_SQLITE, fleet_of, holds, keyring_of, lose

from qeaas.state.enrolment import new_key
from qeaas.state.folder import State
from qeaas.state.model import Device, Show, StateError

pytestmark = ON_BOTH


@pytest.fixture
def old(state):
    return enroll(state, name="board")


@pytest.fixture
def keyring(state):
    return keyring_of(state)


def events(state):
    return [event["event"] for event in json.loads(succeeds("history", "--json", "--state", state))]


def test_the_old_key_works_until_the_new_one_is_used(state, old, keyring):
    assert keyring.next_key(old.id) is None and not found(state, old.id).rotating
    succeeds("rotate", "board", "--state", state)
    assert found(state, old.id).rotating
    new = keyring.next_key(old.id)
    assert keyring_of(state).next_key(old.id) == new and new.key != old.key
    assert not keyring.first_use(old.id)
    assert works(state, old) and admits(state, new)
    assert "not yet rotated; 2 keys work" in succeeds("devices", "--state", state)
    assert (
        fleet_of(state).counts().not_rotated
        == fleet_of(state).page(show=Show.NOT_ROTATED).total
        == 1
    )
    assert events(state) == ["enrolled", "rotation asked", "key fetched"]

    assert keyring.first_use(new.identity)
    ended = found(state, old.id)
    assert (ended.key, ended.old_key, ended.replaced) == (None, old.key, True)
    assert admits(state, new) and found(state, new.identity).id == ended.id
    assert keyring.next_key(old.id) is None and keyring.next_key(new.identity) is None
    (row,) = listed(state)
    assert (row["id"], row["keys"], row["not_rotated"]) == (new.identity, 1, False)
    assert events(state) == ["enrolled", "rotation asked", "rotated"]


def test_asking_again_also_replaces_a_key_that_is_out_but_unused(state, old, keyring):
    succeeds("rotate", "board", "--state", state)
    second = keyring.next_key(old.id)
    succeeds("rotate", "board", "--state", state)
    assert keyring.next_key(old.id) == second
    third = keyring.next_key(second.identity)
    assert not works(state, old) and admits(state, second, third)
    assert rows(state)["board"]["not_rotated"]


def test_all_means_every_enrolled_key_and_a_wrong_name_rotates_none(state, old):
    joined = join(state, invite(state))
    enroll(state, "--mode", "mutual", name="certified")
    enroll(state, name="gone")
    succeeds("token", "script", "--state", state)
    succeeds("revoke", "gone", "--state", state)
    mistakes = {"batch": "an invitation", "gone": "revoked", "typo": "no device", "--all": "either"}
    for name, why in (mistakes | dict.fromkeys(("certified", "script"), "--force")).items():
        assert why in fails("rotate", "board", name, "--state", state)
    assert "either" in fails("rotate", "--state", state)
    assert fleet_of(state).counts().not_rotated == 0
    assert "2 devices" in succeeds("rotate", "--all", "--state", state)
    assert [row["name"] for row in listed(state) if row["not_rotated"]] == [joined.name, "board"]


@ON_SQLITE
def test_a_key_from_the_first_release_rotates(state):
    shutil.copytree(Path(__file__).parent / "fixtures/1.0.0/state", state)
    before = rows(state)["key"]["id"]
    assert admits(state, rotate(state, "key", before)) and found(state, before).key is None


@pytest.mark.parametrize("cure", [("revoke", "board"), ("enroll", "board", "--force")])
def test_a_clone_shows_until_the_device_is_replaced_or_revoked(state, old, keyring, cure):
    keyring.clone_seen(old.id, "192.0.2.1")
    assert not rows(state)["board"]["likely_clone"]
    second = rotate(state, "board", old.id)
    for _ in range(3):
        keyring.clone_seen(old.id, "192.0.2.9")
    succeeds("rotate", "board", "--state", state)
    third = keyring.next_key(second.identity)
    row = rows(state)["board"]
    assert (row["likely_clone"], row["clone_address"]) == (True, "192.0.2.9")
    assert "likely clone: an old key" in succeeds("devices", "--state", state)
    assert events(state).count("likely clone") == fleet_of(state).counts().likely_clone == 1

    succeeds(*cure, "--state", state)
    assert not keyring.first_use(third.identity) and keyring.next_key(second.identity) is None
    row = rows(state)["board"]
    assert not (row["likely_clone"] or row["not_rotated"])
    assert not holds(state, old.key, second.key, third.key)


def test_a_rotation_does_not_defeat_a_replacement_that_is_under_way(state, old, keyring):
    succeeds("rotate", "board", "--state", state)
    rotated, ours = keyring.next_key(old.id), Device("board", "key", *new_key(), 0)
    with contextlib.closing(State(state)) as opened:
        opened.registry.offer([ours], replace=True)
        keyring.first_use(rotated.identity)
        assert opened.registry.confirm([ours]) == []
    assert admits(state, ours) and not admits(state, rotated)


@pytest.mark.parametrize("registry_lost", [False, True])
@pytest.mark.parametrize("step", range(4))
def test_a_backup_from_any_step_revives_no_key_and_strands_no_board(
    state, old, keyring, forked, step, registry_lost
):
    def copy_at(now):
        return [forked("copy")] if now == step else []

    copies = copy_at(0)
    succeeds("rotate", "board", "--state", state)
    copies += copy_at(1)
    second = keyring.next_key(old.id)
    copies += copy_at(2)
    keyring.first_use(second.identity)
    (copy,) = copies + copy_at(3)
    third = rotate(state, "board", second.identity)
    succeeds("rotate", "board", "--state", state)
    fourth, before = keyring.next_key(third.identity), listed(state)
    if registry_lost:
        lose(state)
    for source, target in ((copy, state), (state, copy)):
        succeeds("restore", source, "--state", target)
        assert admits(target, third, fourth) and listed(target) == before
        assert not works(target, old) and not admits(target, second)
        assert found(target, old.id).old_key == old.key
        assert keyring_of(target).next_key(third.identity) == fourth


@pytest.mark.parametrize("ending", ["rotated", "replaced", "revoked"])
def test_a_restore_ends_a_key_that_was_fetched_with_one_that_has_ended(
    state, old, keyring, forked, ending
):
    other = forked("other")
    succeeds("rotate", "board", "--state", state)
    stolen = keyring.next_key(old.id)
    if ending == "rotated":
        rotate(other, "board", old.id)
    elif ending == "replaced":
        enroll(other, "--force", name="board")
    else:
        succeeds("revoke", "board", "--state", other)
    succeeds("restore", other, "--state", state)
    assert not admits(state, stolen) and not works(state, old)
    assert listed(state) == listed(other)


def test_a_rotation_goes_on_when_its_second_record_cannot_be_written(state, old, caplog):
    (state / "activity.db").write_bytes(b"junk" * 200)
    assert admits(state, rotate(state, "board", old.id))
    assert "Make a new backup" in caplog.text


@ON_SQLITE
def test_a_lookup_need_not_wait_for_a_lock(state, old):
    with (
        contextlib.closing(State(state, patience=3600)) as opened,
        contextlib.closing(sqlite3.connect(state / "devices.db")) as writer,
    ):
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(StateError, match="locked"):
            opened.registry.find("key", old.id, wait=False)
        writer.rollback()
        assert opened.registry.find("key", old.id, wait=False).key == old.key
