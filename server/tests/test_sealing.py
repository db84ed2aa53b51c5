"""What one gets who can read the database, or write to it, but has no state folder."""

import dataclasses
import os
from contextlib import closing

import pytest
from support.commands import enroll, fails, succeeds
from support.joining import invite, join, rotate
from support.mishaps import works
from support.registries import ON_POSTGRES, dump, holds, keyring_of, sql, url_of

from qeaas.service.attempts import NotAdmitted
from qeaas.service.callers import Caller
from qeaas.state.enrolment import hash_token
from qeaas.state.folder import State
from qeaas.state.keyring import JoinRefused
from qeaas.state.postgres.sealing import Sealer
from qeaas.state.store import BrokenSeal, Holder
from qeaas.tls.causes import TlsError

pytestmark = ON_POSTGRES

STRANGER = Caller("address", None, ("127.0.0.1", 1))


def test_a_dump_holds_no_secret_at_any_step(state):
    enrolled, invitation = enroll(state, name="board"), invite(state)
    token = succeeds("token", "script", "--state", state).encode()
    joined = join(state, invitation, secret=(secret := os.urandom(32)))
    used = rotate(state, "board", enrolled.id)
    succeeds("rotate", "board", "--state", state)
    pending = keyring_of(state).next_key(used.identity)
    keys = (enrolled.key, joined.key, used.key, pending.key)
    assert not holds(state, *keys, invitation.invite, token, secret)
    assert pending.identity.encode() in dump(url_of(state))
    assert b"rotations" not in dump(url_of(state))  # which one old key would unwrap


def test_another_folder_opens_no_key(state, tmp_path):
    board = enroll(state)
    ((stored, *holder),) = sql(state, "SELECT key, identity, member, mode, scope FROM keys")
    with closing(State(state)) as ours, closing(State(tmp_path / "other")) as theirs:
        assert Sealer(ours.ca).unseal(stored, Holder(*holder)) == board.key
        with pytest.raises(BrokenSeal):
            Sealer(theirs.ca).unseal(stored, Holder(*holder))


@pytest.mark.parametrize("forgery", ["copied key", "plain key", "no key", "moved row"])
def test_a_key_works_only_in_its_own_row(rig, caplog, forgery):
    thief, victim = rig.enroll(name="thief"), rig.enroll(name="victim")
    ((stolen,),) = sql(rig.folder, "SELECT key FROM keys WHERE identity = %s", [thief.id])
    column, value, posing = {
        "copied key": ("key", stolen, victim.id),
        "plain key": ("key", thief.key, victim.id),
        "no key": ("key", None, victim.id),
        "moved row": ("member", victim.id, thief.id),
    }[forgery]
    sql(rig.folder, f"UPDATE keys SET {column} = %s WHERE identity = %s", [value, posing])
    with pytest.raises(TlsError):
        rig.connect(dataclasses.replace(thief, id=posing))
    assert "not written with this state folder" in caplog.text


def test_no_token_or_invitation_can_be_planted_or_widened(rig):
    narrow = succeeds("token", "graphs", "--scope", "metrics", "--state", rig.folder).encode()
    wide = succeeds("token", "script", "--state", rig.folder).encode()
    assert all(rig.gate.admit_request(STRANGER, token).device for token in (narrow, wide))
    planted = dataclasses.replace(real := invite(rig.folder), invite=os.urandom(32))
    for old, new in ((wide, b"mine"), (real.invite, planted.invite)):
        swap = "UPDATE keys SET identity = %s WHERE identity = %s"
        sql(rig.folder, swap, [hash_token(new), hash_token(old)])
    sql(rig.folder, "UPDATE keys SET scope = 'all'")
    for token in (narrow, b"mine"):
        with pytest.raises(NotAdmitted, match="not written with"):
            rig.gate.admit_request(STRANGER, token)
    with pytest.raises(JoinRefused):
        join(rig.folder, planted)


def test_a_backup_does_not_make_a_forged_row_true(state, tmp_path):
    board = enroll(state)
    succeeds("token", "script", "--state", state)
    sql(state, "UPDATE keys SET identity = %s WHERE mode = 'token'", [forged := hash_token(b"x")])
    assert forged in fails("backup", tmp_path / "backup", "--state", state)
    succeeds("revoke", forged, "--state", state)
    succeeds("backup", tmp_path / "backup", "--state", state)
    succeeds("restore", tmp_path / "backup", "--state", tmp_path / "new")
    assert works(tmp_path / "new", board)
