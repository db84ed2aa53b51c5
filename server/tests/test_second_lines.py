"""Checks that stand behind another one, which ordinary clients therefore never reach."""

import contextlib
import dataclasses
import shutil
import socket

import pytest
from support.commands import PATIENCE, enroll, eventually, succeeds
from support.device import Device
from support.joining import MAC, admits, invite, join, rotate
from support.mishaps import works
from support.registries import locked
from support.rig import HERE
from test_admin import address_of, get

from qeaas.service.attempts import Attempt, KeyEnded
from qeaas.tls.kem import ClientKem


def test_a_second_kem_hello_with_another_ciphertext_gets_neither_key(rig):
    client = ClientKem(rig.enroll("--mode", "kem").kem)
    first, second, attempt = client.offer(), client.offer(), Attempt("coaps", HERE)
    assert rig.gate.decapsulate(attempt, first.identity) == first.key
    assert rig.gate.decapsulate(attempt, second.identity) not in (first.key, second.key)
    assert rig.gate.decapsulate(attempt, first.identity) == first.key


def test_an_ended_key_that_reaches_finished_is_not_taken_for_anonymous(make_rig):
    rig = make_rig(allow_anonymous=True)
    rig.connect(rig.enroll())
    (peer,) = rig.table.open()
    attempt = peer.attempt
    attempt.former, attempt.caller = attempt.caller.device, None
    with pytest.raises(KeyEnded):
        rig.gate.admit(attempt, peer.channel.connection)


def test_an_old_key_stays_ended_if_that_is_recorded_during_its_lookup(rig, monkeypatch):
    old = rig.enroll(name="board")
    succeeds("rotate", "board", "--state", rig.folder)
    new = rig.gate.keyring.next_key(old.id)
    find, note = rig.state.registry.find, ("used", new.identity)

    def overtaken(*arguments, **options):
        stale = find(*arguments, **options)
        lock.close()
        eventually(lambda: rig.gate.clerk.tend() or not rig.gate.clerk.has_note(note))
        return stale

    with contextlib.ExitStack() as lock:
        lock.enter_context(locked(rig.folder))
        rig.connect(dataclasses.replace(old, id=new.identity, key=new.key), ("127.0.0.2", 1))
        assert rig.gate.clerk.has_note(note)
        monkeypatch.setattr(rig.state.registry, "find", overtaken)
        attempt = Attempt("coaps", HERE)
        rig.gate.claim_key(attempt, old.id.encode())
    assert (attempt.caller, attempt.former.name) == (None, "board")


def test_a_recorded_hello_that_is_sent_again_and_again_proves_no_clone(rig, caplog):
    old = rig.enroll(name="board")
    recorded = Device(old).output()
    rotate(rig.folder, "board", old.id)
    (retry,) = rig.send(recorded)
    assert rig.send(recorded) == [retry]
    assert "likely a clone" not in caplog.text


def test_the_admin_port_tells_browsers_to_keep_other_sites_out(open_server):
    headers = get(open_server.admin_url, "/devices.json")[1]
    assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_the_admin_port_drops_its_oldest_connection_for_the_33rd(open_server):
    with contextlib.ExitStack() as stack:
        oldest, *_ = [
            stack.enter_context(socket.create_connection(address_of(open_server), PATIENCE))
            for _ in range(32)
        ]
        assert get(open_server.admin_url, "/ready")[0] == 200
        oldest.setblocking(False)  # the idle limit would close it too, but only later
        assert oldest.recv(1) == b""


@pytest.mark.parametrize("joiner_is_in_the_backup", [True, False])
def test_a_restore_lets_no_joiner_take_an_enrolled_devices_name(
    state, tmp_path, joiner_is_in_the_backup
):
    invitation = invite(state)
    other = shutil.copytree(state, tmp_path / "other")
    enrolled, joiner = enroll(state, name=f"batch-{MAC.hex()}"), join(other, invitation)
    source, target = (other, state) if joiner_is_in_the_backup else (state, other)
    succeeds("restore", source, "--state", target)
    assert works(target, enrolled) and admits(target, joiner)
