"""Naming a PostgreSQL database, its first use, and the folders that it refuses."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from postgres_cluster import PASSWORD
from support.commands import LOOPBACK, enroll, fails, qeaas, succeeds
from support.mishaps import listed, works
from support.registries import ON_POSTGRES, sql, url_of

from qeaas.settings import Settings
from qeaas.state.folder import State


def fleet_name(folder):
    with closing(State(folder, create=False)) as opened:
        return opened.local_name.removesuffix(".local")


def with_password(url, password=PASSWORD):
    return url.replace("@", f":{password}@")


@pytest.mark.parametrize("way", ["flag", "file", "variable"])
def test_a_folder_remembers_its_database_however_it_was_named(
    state, new_database, tmp_path, monkeypatch, way
):
    url = new_database()
    (config := tmp_path / "qeaas.toml").write_text(f'registry = "{url}"')
    with monkeypatch.context() as patch:
        if way == "variable":
            patch.setenv("QEAAS_REGISTRY", url)
        flags = {"flag": ("--registry", url), "file": ("--config", config), "variable": ()}[way]
        enroll(state, *flags, name="board")
    succeeds("revoke", "board", "--state", state)
    assert sql(state, "SELECT name FROM members WHERE revoked IS NOT NULL") == [("board",)]


def test_machines_that_start_at_once_make_one_schema(state, new_database, tmp_path):
    State(state).close()
    url = new_database()
    folders = [shutil.copytree(state, tmp_path / str(number)) for number in range(8)]
    with ThreadPoolExecutor(len(folders)) as pool:
        list(pool.map(lambda folder: State(folder, registry=url).close(), folders))
    assert sql(folders[0], "SELECT version FROM registry") == [(1,)]
    assert works(folders[-1], enroll(folders[0]))


@ON_POSTGRES
def test_another_fleets_folder_is_refused_by_name_and_nothing_is_changed(state, tmp_path):
    enroll(state, name="ours")
    enroll(other := tmp_path / "other", name="theirs")
    succeeds("backup", tmp_path / "backup", "--state", other)
    shared = ("--registry", url_of(state))
    for command in (
        ("serve", *LOOPBACK, *shared),
        ("revoke", "ours", *shared),
        ("devices", *shared),
        ("restore", tmp_path / "backup", *shared),
        ("migrate", "--to", url_of(state)),
    ):
        error = fails(*command, "--state", other)
        assert all(text in error for text in (fleet_name(state), fleet_name(other), str(other)))
    assert "is empty" in fails("serve", *LOOPBACK, *shared, "--state", tmp_path / "new")
    assert not (tmp_path / "new").exists() and url_of(other) is None
    assert [(row["name"], row["revoked"]) for row in listed(state)] == [("ours", None)]


@ON_POSTGRES
def test_a_copy_with_a_kem_key_of_its_own_is_refused(state, tmp_path):
    enroll(state)
    other = shutil.copytree(state, tmp_path / "other", ignore=shutil.ignore_patterns("kem.*"))
    assert "Copy kem.key and kem.pem" in fails("invite", "batch", "--state", other)
    for name in ("kem.key", "kem.pem"):
        shutil.copy(state / name, other)
    assert enroll(other, "--mode", "kem").kem == enroll(state, "--mode", "kem").kem


@ON_POSTGRES
@pytest.mark.parametrize(
    ("change", "text"),
    [
        ("UPDATE registry SET version = 2; DROP TABLE keys", "has format 2, not 1. Upgrade qeaas"),
        ("DROP TRIGGER note_update ON members", "is being restored"),
        ("DELETE FROM registry", "is being restored"),
    ],
)
def test_a_newer_or_unfinished_schema_is_named_and_left_alone(state, change, text):
    enroll(state, name="board")
    sql(state, change)
    assert text in fails("revoke", "board", "--state", state)
    assert sql(state, "SELECT revoked FROM members") == [(None,)]


def test_a_schema_that_an_administrator_has_made_is_enough(state, cluster, new_database):
    url = new_database("guarded").replace("guarded@", "qeaas@")
    assert "permission denied" in fails("token", "t", "--state", state, "--registry", url)
    cluster.sql("CREATE SCHEMA qeaas AUTHORIZATION qeaas", url.rpartition("/")[2])
    assert works(state, enroll(state, "--registry", url))


def test_names_are_whole_in_any_encoding_that_is_taken(state, new_database):
    latin, raw = (
        new_database(options=f"TEMPLATE template0 ENCODING '{name}'")
        for name in ("LATIN1", "SQL_ASCII")
    )
    assert "createdb --encoding UTF8" in fails("token", "t", "--state", state, "--registry", latin)
    enroll(state, "--registry", raw, name="\u6e29\u00c9")
    with closing(State(state)) as opened:
        assert [row.name for row in opened.fleet.page("\u00e9").rows] == ["\u6e29\u00c9"]


@pytest.mark.parametrize("place", ["url", "query", "PGPASSWORD", "PGPASSFILE", "PGSERVICEFILE"])
def test_the_password_comes_from_the_usual_places_and_is_not_stored(
    state, new_database, cluster, tmp_path, monkeypatch, place
):
    url = new_database("guarded")
    assert "password" in fails("token", "t", "--state", state, "--registry", url)
    (file := tmp_path / "secret").touch(0o600)
    if place == "url":
        url = with_password(url)
    elif place == "query":
        url += f"?password={PASSWORD}"
    elif place == "PGPASSFILE":
        file.write_text(f"127.0.0.1:{cluster.port}:*:guarded:{PASSWORD}\n")
    elif place == "PGSERVICEFILE":
        file.write_text(f"[fleet]\npassword={PASSWORD}\n")
        url += "?service=fleet"
    if place.startswith("PG"):
        monkeypatch.setenv(place, PASSWORD if place == "PGPASSWORD" else str(file))
    flags = ("--state", state, "--registry", url)
    shown = [qeaas("token", "t", *flags), qeaas("backup", state / "backup.zip", *flags)]
    assert [result.status for result in shown] == [0, 0]
    assert PASSWORD not in repr([shown, Settings(registry=url), qeaas("history", *flags)])
    assert not any(PASSWORD.encode() in file.read_bytes() for file in state.iterdir())


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://guarded:hunter2@PLACE",
        "postgres://guarded@PLACE?password=hunter2",
        "postgresql://guarded:one@hunter2@PLACE",
        "postgresql://guarded:hunter2/x@PLACE",
        "postgresql://guarded:12/hunter2@PLACE",
        "postgresql://guarded:hunter2%zz@PLACE",
        "postgresql://guarded:hunter2 x@PLACE",
        "postgresql://guarded:hunter2\udcff@PLACE",
        "postgresql://guarded@PLACE?password=one&hunter2",
        "postgresql://127.0.0.1?password=one@hunter2",
        "postgresql://guarded:hunter2@PLACE?sslmode=maybe",
        "postgresql://guarded:hunter2@[::1",
        "postgresql:/guarded:hunter2@PLACE",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_no_mistake_shows_the_password(state, cluster, tmp_path, monkeypatch, url):
    url = url.replace("PLACE", f"127.0.0.1:{cluster.port}/postgres")
    (config := tmp_path / "qeaas.toml").write_text(f"registry = [{json.dumps(url)}]")
    for arguments in (
        ("token", "t", "--registry", url),
        ("token", "t", "--config", config),
        ("token", "t", "--registy", url),
        ("migrate", "--to", url),
        ("fetch", f"--registry={url}"),
    ):
        assert "hunter2" not in fails(*arguments, "--state", state)
    monkeypatch.setenv("QEAAS_REGISTRY", url)
    assert "hunter2" not in succeeds("serve", "--help")


def test_a_host_name_that_cannot_be_one_is_named(state):
    enroll(state)
    error = fails("migrate", "--to", "postgresql://two..dots/qeaas", "--state", state)
    assert "two..dots/qeaas: a host name or another setting is malformed" in error


def test_the_driver_is_needed_only_for_a_database(state):
    script = "import sys; sys.modules['psycopg'] = None; import qeaas.cli.serve, qeaas.__main__"
    command = [sys.executable, "-c", script + "; sys.exit(qeaas.cli.main.main())"]
    command += ["token", "t", "--force", "--state", state]
    assert subprocess.run(command, capture_output=True).returncode == 0
    result = subprocess.run([*command, "--registry", "postgresql://"], capture_output=True)
    assert result.returncode == 1 and b"qeaas[postgres]" in result.stderr


@ON_POSTGRES
def test_a_damaged_memory_of_the_database_is_no_reason_to_use_the_file(state):
    enroll(state, name="board")
    url = url_of(state)
    for content, text in (("", "is damaged"), ('{"version": 2}', "Upgrade qeaas")):
        (state / "registry.json").write_text(content)
        assert text in fails("revoke", "board", "--state", state)
    enroll(state, "--registry", url)
    assert len(listed(state)) == 2
