"""What a test does to a state folder's registry from outside, whichever kind that is."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import uuid

import psycopg
import pytest
from postgres_cluster import program

from qeaas.state.file_store import FileStore
from qeaas.state.fleet import Fleet
from qeaas.state.folder import State
from qeaas.state.keyring import Keyring
from qeaas.state.location import LOCATION_FILE, remember

from .web import http

ON_BOTH = pytest.mark.registries("sqlite", "postgres")
ON_SQLITE = pytest.mark.registries("sqlite")
ON_POSTGRES = pytest.mark.registries("postgres")

opened_by_helpers = contextlib.ExitStack()
"""Closed after each test."""


def share(folder, url):
    """Make a folder that will keep its devices in the database."""
    folder.mkdir(mode=0o700)
    remember(folder, url)
    return folder


def url_of(folder):
    file = folder / LOCATION_FILE
    return json.loads(file.read_text())["url"] if file.exists() else None


def keyring_of(folder):
    return Keyring(folder, _store(folder))


def fleet_of(folder):
    return Fleet(_store(folder))


def _store(folder):
    if not url_of(folder):
        return FileStore(folder)
    return opened_by_helpers.enter_context(contextlib.closing(State(folder))).store()


def sql(folder, statement, values=None):
    with psycopg.connect(url_of(folder), autocommit=True, options="-c search_path=qeaas") as db:
        cursor = db.execute(statement, values)
        return cursor.fetchall() if cursor.description is not None else None


def dump(url, *flags):
    return subprocess.check_output([program("pg_dump"), "--no-owner", *flags, url])


def load(url, script):
    command = [program("psql"), "-qX", "-v", "ON_ERROR_STOP=1", url]
    subprocess.run(command, input=script, check=True, stdout=subprocess.DEVNULL)


def holds(folder, *secrets):
    """Whether one who reads all that the registry stores finds any of these."""
    stored = b"".join(file.read_bytes() for file in folder.glob("*.db*"))
    stored += dump(url) if (url := url_of(folder)) else b""
    return any(secret in stored or secret.hex().encode() in stored for secret in secrets)


@contextlib.contextmanager
def locked(folder):
    """As while another command is writing."""
    if url := url_of(folder):
        with psycopg.connect(url) as writer:
            writer.execute("SELECT FROM qeaas.registry FOR UPDATE")
            yield
    else:
        with contextlib.closing(sqlite3.connect(folder / "devices.db")) as writer:
            writer.execute("BEGIN IMMEDIATE")
            yield


def lose(folder):
    """Lose the devices, but not their activity, which SQLite keeps in another file."""
    if url_of(folder):
        sql(folder, "TRUNCATE members, keys")
    else:
        (folder / "devices.db").unlink()


def snapshot(folder):
    url = url_of(folder)
    return dump(url, "--clean") if url else (folder / "devices.db").read_bytes()


def put_back(folder, earlier):
    """As one who restores the database, or copies an old file over the registry."""
    if url := url_of(folder):
        load(url, earlier)
    else:
        (folder / "devices.db").write_bytes(earlier)


def fork(folder, target, new_database):
    """Copy a folder, so that the copy has a registry of its own from now on."""
    shutil.copytree(folder, target)
    if url := url_of(folder):
        remember(target, own := new_database())
        load(own, dump(url))
    return target


def settle(server):
    """Wait until a server of one worker has read every change. It refuses a token only then."""
    assert http(server, "GET /health", f"X-API-KEY: {uuid.uuid4()}")[0] == 401
