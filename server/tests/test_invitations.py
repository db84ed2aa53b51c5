"""`qeaas invite`, and the registry's side of a join."""

import contextlib
import json
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import enroll, eventually, fails, succeeds
from support.joining import MAC, admits, found, invite, join, rows
from support.mishaps import listed, room_for
from support.registries import (
    ON_BOTH,
    ON_POSTGRES,
    ON_SQLITE,
    fleet_of,
    holds,
    keyring_of,
    locked,
    lose,
    put_back,
    snapshot,
    sql,
)

from qeaas.modes import Mode
from qeaas.state.keyring import JoinRefusal, JoinRefused
from qeaas.state.model import StateError

pytestmark = ON_BOTH

FIRST = "batch-02000000abcd"
SECRET = b"s" * 32


def refusal(*arguments, **options):
    with pytest.raises(JoinRefused) as caught:
        join(*arguments, **options)
    return caught.value.reason


def test_a_board_joins_and_is_then_an_enrolled_device(state):
    invitation = invite(state, "--uses", 2)
    assert (invitation.mode, invitation.seed) == (Mode.INVITATION, None)
    board = join(state, invitation, secret=SECRET)
    assert board.name == FIRST and admits(state, board) and found(state, board.identity).fresh
    assert [keyring_of(state).first_use(board.identity) for _ in range(2)] == [True, False]
    assert admits(state, board) and not found(state, board.identity).fresh
    shown = rows(state)
    assert [shown["batch"][field] for field in ("mode", "uses", "used")] == ["invitation", 2, 1]
    assert [shown[FIRST][field] for field in ("mode", "id", "invitation", "mac")] == [
        *("key", board.identity, "batch", "02:00:00:00:ab:cd")
    ]
    assert "1 of 2 used; expires" in succeeds("devices", "--state", state)
    assert [row["name"] for row in listed(state, "--silent", "0s")] == [FIRST]
    counts = fleet_of(state).counts()
    assert (counts.enrolled, counts.never_seen, counts.invitations) == (1, 1, 1)
    assert not holds(state, invitation.invite, SECRET)
    assert repr(board.key) not in repr(board)


def test_a_lost_reply_is_given_again_whatever_has_become_of_the_invitation(state):
    invitation, other = invite(state, "--uses", 1), invite(state, name="other")
    board = join(state, invitation, secret=SECRET)
    assert join(state, invitation, secret=SECRET) == board
    succeeds("revoke", "batch", "--state", state)
    assert join(state, invitation, secret=SECRET) == board
    assert join(state, other, bytes(6), SECRET) == board
    assert [rows(state)[name]["used"] for name in ("batch", "other")] == [1, 0]
    keyring_of(state).first_use(board.identity)
    assert refusal(state, other, secret=SECRET) is JoinRefusal.SPENT


@pytest.mark.parametrize("old_copy", [False, True])
def test_a_revoked_board_does_not_get_its_key_or_its_place_back(state, old_copy):
    invitation = invite(state, "--uses", 1)
    before = snapshot(state)
    join(state, invitation, secret=SECRET)
    succeeds("revoke", FIRST, "--state", state)
    if old_copy:
        put_back(state, before)
    assert refusal(state, invitation, secret=SECRET) is JoinRefusal.SPENT
    assert rows(state)["batch"]["used"] == 1
    assert refusal(state, invitation) is JoinRefusal.USED_UP


def test_each_refusal_has_its_reason_and_waits_for_no_writer(state, tmp_path):
    flags = {"full": ("--uses", 1), "closed": (), "old": ("--expires", "0.01s")}
    made = {name: invite(state, *flags[name], name=name) for name in flags}
    boards = join(state, made["full"]), join(state, made["closed"])
    assert "Closed the invitation" in succeeds("revoke", "closed", "--state", state)
    assert "closed already" in succeeds("revoke", "closed", "--state", state)
    time.sleep(0.01)
    made["foreign"] = invite(tmp_path / "foreign")
    with locked(state):
        reasons = [refusal(state, invitation).name for invitation in made.values()]
    assert reasons == ["USED_UP", "CLOSED", "EXPIRED", "UNKNOWN"]
    assert admits(state, *boards)
    table = succeeds("devices", "--state", state)
    assert "1 of 100 used; closed" in table and "0 of 100 used; expired" in table


def test_a_token_for_https_is_no_invitation(state):
    token = succeeds("token", "script", "--state", state).encode()
    with pytest.raises(JoinRefused, match="unknown"):
        keyring_of(state).join(token, MAC, SECRET)


def test_claiming_an_address_takes_over_nobody_and_shows(state):
    invitation = invite(state)
    enroll(state, name=f"{FIRST}-3")
    first, second = join(state, invitation), join(state, invitation)
    succeeds("revoke", second.name, "--state", state)
    third = join(state, invitation)
    assert [second.name, third.name] == [f"{FIRST}-2", f"{FIRST}-4"]
    assert admits(state, first, third)
    shown = rows(state)
    assert [
        (shown[board.name]["joined_before_as"], shown[board.name]["joined_again_as"])
        for board in (first, second, third)
    ] == [(None, second.name), (first.name, third.name), (second.name, None)]
    assert f"joined again as {second.name}" in succeeds("devices", "--state", state)
    succeeds("revoke", "batch", "--state", state)
    events = json.loads(succeeds("history", "batch", "--json", "--state", state))
    assert [event["event"] for event in events] == ["invited", *["joined"] * 3, "closed"]
    assert events[2]["detail"].endswith(f"with the MAC address of {FIRST}")


def try_to_join(state, token, secret):
    with contextlib.suppress(JoinRefused):
        return keyring_of(state).join(token, MAC, secret)


def test_processes_that_race_take_no_place_too_many(state):
    token = invite(state, "--uses", 7).invite
    requests = [(state, token, bytes([number // 2]) * 32) for number in range(40)]
    with multiprocessing.get_context("spawn").Pool(4) as pool:
        grants = pool.starmap(try_to_join, requests, chunksize=1)
    assert grants[::2] == grants[1::2]
    joined = set(filter(None, grants))
    assert len({grant.name for grant in joined}) == len(joined) == rows(state)["batch"]["used"] == 7
    assert admits(state, *joined)


@ON_SQLITE
def test_a_join_with_no_room_takes_no_place(state):
    invitation = invite(state, "--uses", 1)
    with room_for(0), pytest.raises(StateError):
        join(state, invitation)
    assert join(state, invitation).name == FIRST


def test_force_gives_a_new_line_and_keeps_the_boards(state):
    old = invite(state, "--uses", 1)
    board = join(state, old)
    assert "invitation 'batch' exists" in fails("invite", "batch", "--state", state)
    new = invite(state, "--force", "--uses", 1)
    assert refusal(state, old) is JoinRefusal.CLOSED
    assert admits(state, board, join(state, new))
    for command, name in (("invite", FIRST), ("enroll", "batch"), ("token", "batch")):
        assert "Choose another" in fails(command, name, "--force", "--state", state)


@pytest.mark.parametrize("name", ["n" * 40, "\N{GRINNING FACE}" * 18])
def test_the_longest_name_leaves_room_for_the_boards(state, name):
    invitation = invite(state, name=name)
    board = [join(state, invitation) for _ in range(2)][-1]
    assert len(board.name.encode()) <= 96
    succeeds("revoke", board.name, "--state", state)
    assert "too long" in fails("invite", name + name[0], "--state", state)


@pytest.mark.parametrize(
    "flags",
    [
        *(("--uses", uses) for uses in (0, -1, 1_000_001, "many")),
        *(("--expires", time) for time in ("0s", "30", "999999999w")),
        ("--sketch", ".", "--output", "line"),
    ],
)
@ON_SQLITE
def test_a_bad_flag_is_named_and_stores_nothing(state, flags):
    assert flags[0] in fails("invite", "batch", "--state", state, *flags)
    assert not state.exists()


def test_a_sketch_that_cannot_be_written_leaves_no_invitation(state, tmp_path):
    sketch = ("--state", state, "--host", "127.0.0.1", "--sketch", tmp_path / "absent")
    assert "not a folder" in fails("invite", "batch", *sketch)
    assert listed(state) == []


@pytest.mark.parametrize("registry_lost", [False, True])
def test_a_restore_reopens_no_invitation(state, tmp_path, registry_lost):
    closed, full = invite(state), invite(state, "--uses", 1, name="full")
    board = join(state, full)
    succeeds("backup", tmp_path / "backup", "--state", state)
    succeeds("revoke", "batch", "--state", state)
    before = listed(state)
    if registry_lost:
        lose(state)
    succeeds("restore", tmp_path / "backup", "--state", state)
    assert refusal(state, closed) is JoinRefusal.CLOSED
    assert refusal(state, full) is JoinRefusal.USED_UP
    assert admits(state, board) and listed(state) == before


def test_a_restore_lets_no_joiner_push_out_its_namesake(state, forked):
    invitation = invite(state)
    other = forked("other")
    boards = join(state, invitation), join(other, invitation)
    for source, target in ((other, state), (state, other), (other, state)):
        succeeds("restore", source, "--state", target)
        assert admits(target, *boards) and rows(target)["batch"]["used"] == 2


@ON_POSTGRES
def test_a_join_waits_for_the_writer_before_it_counts(state):
    """Both have seen the last place free, and are then let go together."""
    invitation, keyrings = invite(state, "--uses", 1), [keyring_of(state) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        with locked(state):
            joins = [
                pool.submit(keyring.join, invitation.invite, bytes([n]) * 6, bytes([n]) * 32)
                for n, keyring in enumerate(keyrings)
            ]
            waiting = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
            eventually(lambda: len(sql(state, waiting)) == 2)
        refusals = [each.exception() for each in joins if each.exception()]
    assert [each.reason for each in refusals] == [JoinRefusal.USED_UP]
