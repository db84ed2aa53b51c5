"""Damage that a zip file's checksums and SQLite's own checks let through."""

import contextlib
import json
import shutil
import sqlite3
import ssl
import zipfile

import pytest
from support.commands import enroll, fails, succeeds
from support.joining import rotate
from support.mishaps import listed, works


def refused(backup, tmp_path):
    error = fails("restore", backup, "--state", tmp_path / "new")
    assert not (tmp_path / "new").exists()
    assert str(backup) in error
    return error


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE members SET enrolled = 'yesterday'",
        "UPDATE members SET revoked = 1e200",
        "UPDATE members SET name = CAST(x'ff' AS TEXT)",
        "UPDATE keys SET key = x'00'",
        "UPDATE keys SET scope = 'al'",
        "ALTER TABLE keys RENAME COLUMN origin TO origim",
    ],
)
def test_a_value_that_no_registry_can_hold_is_not_restored(state, tmp_path, change):
    enroll(state)
    with contextlib.closing(sqlite3.connect(state / "devices.db")) as db, db:
        db.execute(change)
    assert "devices.db" in refused(state, tmp_path)


@pytest.mark.parametrize("name", ["devices.db", "activity.db"])
def test_a_layout_that_is_not_text_is_named_as_damage_and_mended(state, tmp_path, name):
    board = enroll(state)
    rotate(state, "old", enroll(state, name="old").id)  # which makes activity.db
    succeeds("backup", backup := tmp_path / "backup.zip", "--state", state)
    content = (state / name).read_bytes()
    (state / name).write_bytes(content.replace(b"CREATE TABLE", b"CREATE \x80ABLE", 1))
    assert f"{name}: it is damaged" in refused(state, tmp_path)
    assert f"{name}.damaged-" in succeeds("restore", backup, "--state", state)
    assert works(state, board)


@pytest.mark.parametrize("name", ["ca.pem", "ca-ecdsa.pem"])
@pytest.mark.parametrize("place", [-3, 20, 12], ids=["signature", "serial", "version"])
def test_a_damaged_certificate_replaces_no_sound_one(state, tmp_path, name, place):
    enroll(state)
    sound, copy = (state / name).read_text(), shutil.copytree(state, tmp_path / "copy")
    content = bytearray(ssl.PEM_cert_to_DER_cert(sound))
    content[place] ^= 1
    (copy / name).write_text(ssl.DER_cert_to_PEM_cert(content))
    error = fails("restore", copy, "--state", state)
    assert name in error and "is damaged" in error
    assert (state / name).read_text() == sound


def test_damaged_activity_is_named_with_the_way_around_it(state, tmp_path):
    board = enroll(state)
    (state / "activity.db").write_bytes(b"not a database" * 100)
    backup = shutil.make_archive(tmp_path / "backup", "zip", state)
    with zipfile.ZipFile(backup, "a") as archive:
        archive.writestr("backup.json", '{"version": 1}')
    assert "unpack the backup, delete it" in refused(backup, tmp_path)
    shutil.unpack_archive(backup, unpacked := tmp_path / "unpacked")
    (unpacked / "activity.db").unlink()
    succeeds("restore", unpacked, "--state", tmp_path / "new")
    assert works(tmp_path / "new", board)


def test_files_that_have_dropped_out_of_the_zips_directory_are_missed(state, tmp_path):
    enroll(state)
    succeeds("backup", backup := tmp_path / "backup.zip", "--state", state)
    head, mark, directory = backup.read_bytes().partition(b"PK\1\2\x14\3")
    backup.write_bytes(head + mark + directory.replace(b"kem.", b"kel."))
    assert "damaged" in refused(backup, tmp_path)


@pytest.mark.parametrize("change", [{"id": []}, {"revoked": "now"}, {"name": "\ud800"}])
def test_a_revocations_record_with_a_wrong_value_is_passed_over(state, caplog, change):
    board, _ = enroll(state), enroll(state, name="stolen")
    succeeds("revoke", "stolen", "--state", state)
    (file,) = (state / "revocations").iterdir()
    record = json.loads(file.read_bytes())
    record["keys"][0] |= change
    file.write_text(json.dumps(record))
    assert works(state, board)
    assert f"{file} is damaged" in caplog.text
    assert [row["name"] for row in listed(state) if row["revoked"]] == ["stolen"]
