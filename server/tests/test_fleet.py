"""Each device's activity, the views of it, and `qeaas devices` and `history`."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import enroll, fails, qeaas, succeeds
from support.mishaps import listed
from support.registries import ON_BOTH, ON_SQLITE

from qeaas.state import activity
from qeaas.state.enrolment import hash_token
from qeaas.state.folder import State
from qeaas.state.model import Activity, Counts, Event, Order, Scope, Show

pytestmark = ON_BOTH

HOUR = 3600


@pytest.fixture
def opened(state):
    with contextlib.closing(State(state)) as folder:
        yield folder


@pytest.fixture
def fleet(state, opened, monkeypatch):
    """Five devices that were enrolled two days ago, and one just now."""
    now = time.time()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now - 48 * HOUR)
        ids = {
            name: enroll(state, name=name).id
            for name in ("busy", "\u00c9t\u00e9", "50%", "mute", "gone")
        }
    enroll(state, name="fresh")
    succeeds("revoke", "gone", "--state", state)
    opened.fleet.record(
        {
            ids["busy"]: Activity(now - 60, "10.0.0.7", 9, 288, 0, now - HOUR, "too fast"),
            ids["\u00c9t\u00e9"]: Activity(now - 2 * HOUR, "10.0.0.8", 2, 0, 512),
            ids["50%"]: Activity(now - 30 * HOUR, "10.0.1.9", 1, 32, 0, now, "wrong \x1b[2Jkey"),
        }
    )
    return opened.fleet


def names(page):
    return [row.name for row in page.rows]


def test_batches_add_up_in_any_order_and_reload_no_worker(state, opened):
    board = enroll(state).id
    opened.registry.changed()
    batches = [Activity(100.0 + n, f"10.0.0.{n}", 1, 32, 8) for n in range(20)]
    batches += [Activity(refused_at=at, refusal=f"at {at}") for at in (50.0, 70.0, 60.0)]
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(lambda one: opened.fleet.record({board: one}), reversed(batches)))
    (row,) = opened.fleet.page().rows
    assert row.activity == Activity(119.0, "10.0.0.19", 20, 640, 160, 70.0, "at 70.0")
    assert not opened.registry.changed()
    assert opened.is_shared or (state / "activity.db").stat().st_mode & 0o777 == 0o600


def test_activity_follows_a_new_key_but_not_a_revoked_name(state, opened):
    first = opened.registry.find("key", enroll(state, name="board").id)
    opened.fleet.record({first.id: Activity(1.0, "::1", 5)})
    assert opened.registry.find("key", enroll(state, "--force", name="board").id).id == first.id
    old = opened.registry.find("key", first.identity)
    assert (old.name, old.key, old.replaced, bool(old.revoked)) == ("board", None, True, True)
    succeeds("revoke", "board", "--state", state)
    enroll(state, name="board")
    assert [row["refills"] for row in listed(state)] == [5, 0]


def test_the_silent_and_the_refused_are_counted_and_found(fleet):
    assert fleet.counts() == Counts(enrolled=5, revoked=1, silent=2, refused=1, never_seen=2)
    assert fleet.counts(HOUR).silent == 3
    shown = {show: names(fleet.page(show=show)) for show in Show if show is not Show.ALL}
    filled = {show: found for show, found in shown.items() if found}
    assert filled == {"silent": ["50%", "mute"], "refused": ["50%"], "revoked": ["gone"]}


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("%", ["50%"]),
        ("\u00e9T", ["\u00c9t\u00e9"]),
        ("FRESH", ["fresh"]),
        ("10.0.0.", ["busy", "\u00c9t\u00e9"]),
        ("' OR 1 --", []),
        (".*", []),
        ("\\ (?", []),
    ],
)
def test_a_search_is_plain_text(fleet, search, found):
    assert names(fleet.page(search)) == found


def test_pages_follow_one_another_in_every_order(fleet):
    assert names(fleet.page(order=Order.BYTES, descending=True, limit=2)) == [
        "\u00c9t\u00e9",
        "busy",
    ]
    for order in Order:
        pages = [fleet.page(order=order, offset=offset, limit=4) for offset in (0, 4, 8)]
        assert {page.total for page in pages} == {6}
        assert [name for page in pages for name in names(page)] == names(fleet.page(order=order))


def test_devices_shows_activity_and_who_is_silent(state, fleet, tmp_path):
    rows = {row["name"]: row for row in listed(state)}
    wanted = {"refills": 9, "address": "10.0.0.7", "direct_bytes": 288, "last_error": "too fast"}
    assert wanted.items() <= rows["busy"].items() and rows["busy"]["last_seen"].endswith("Z")
    assert (rows["mute"]["last_seen"], rows["mute"]["refills"]) == (None, 0)
    table = succeeds("devices", "--state", state)
    assert "30h ago" in table and "never" in table and r"wrong \x1b[2Jkey" in table
    assert [row["name"] for row in listed(state, "--silent")] == ["50%", "mute"]
    (config := tmp_path / "qeaas.toml").write_text("silent-after = 5400")
    assert len(listed(state, "--silent", "90m")) == 3
    assert len(listed(state, "--silent", "--config", config)) == 3
    assert "No device has been silent" in qeaas("devices", "--silent", "1w", "--state", state).err
    assert "as in 24h" in fails("devices", "--silent", "24", "--state", state)


def test_a_token_keeps_its_scope(state, opened):
    for flags, scope in ((("--scope", "metrics"), Scope.METRICS), (("--force",), Scope.ALL)):
        token = succeeds("token", "graphs", *flags, "--state", state)
        assert opened.registry.find("token", hash_token(token.encode())).scope is scope
        assert [row["scope"] for row in listed(state)] == [scope]


def test_the_history_tells_of_devices_and_sources_in_order(state, opened):
    enroll(state, name="board")
    opened.fleet.note(Event(time.time(), "quarantined", "quantis:usb:0", "it repeats"))
    new = enroll(state, "--force", name="board")
    succeeds("revoke", "board", "--state", state)
    events = json.loads(succeeds("history", "--json", "--state", state))
    assert [event["event"] for event in events] == [
        "enrolled",
        "quarantined",
        "replaced",
        "revoked",
    ]
    assert events[2]["detail"] == f"key {new.id}"
    assert [event.what for event in opened.fleet.history(limit=2)] == ["replaced", "revoked"]
    _, line = succeeds("history", "quantis:usb:0", "--state", state).splitlines()
    assert line.endswith("it repeats")
    assert "nothing on 'bored'" in fails("history", "bored", "--state", state)


def test_the_oldest_events_make_room(opened, monkeypatch):
    monkeypatch.setattr(activity, "MOST_EVENTS", 3)
    for at in range(5):
        opened.fleet.note(Event(at, "quarantined", "source"))
    assert [event.at for event in opened.fleet.history()] == [2, 3, 4]


@ON_SQLITE
def test_damaged_activity_stops_no_enrolment_and_names_the_cure(state):
    enroll(state, name="board")
    (state / "activity.db").write_bytes(b"junk" * 100)
    succeeds("revoke", "board", "--state", state)
    assert "safe to delete" in fails("devices", "--state", state)
