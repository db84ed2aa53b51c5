"""A private PostgreSQL on loopback, for tests and benchmarks. It leaves the system's alone."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import psycopg

PATIENCE = 60
PASSWORD = "c0rrect-h0rse"

# The superuser comes only through a socket in the private folder.
_ACCESS = """
local all admin trust
host all guarded 127.0.0.1/32 scram-sha-256
host all qeaas 127.0.0.1/32 trust
"""
_SETTINGS = ("listen_addresses=127.0.0.1", "fsync=off", "shared_buffers=32MB")


def program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    folders = Path("/usr/lib/postgresql").glob("*/bin")
    newest = sorted(folders, key=lambda folder: float(folder.parent.name), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*map(str, newest), os.environ["PATH"]]))
    if not found:
        raise FileNotFoundError(f"{name} is missing: install postgresql")
    return found


def free_port() -> int:
    """One for TCP and UDP, below the range that the kernel hands out, so it stays free."""
    while True:
        port = 20000 + uuid.uuid4().int % 12000
        with (
            socket.socket() as tcp,
            socket.socket(type=socket.SOCK_DGRAM) as udp,
            contextlib.suppress(OSError),
        ):
            tcp.bind(("127.0.0.1", port))
            udp.bind(("127.0.0.1", port))
            return port


class Cluster:
    """Its role `qeaas` needs no password, and `guarded` needs PASSWORD. Neither is a superuser."""

    def __init__(self, *settings: str) -> None:
        self.port = free_port()
        self.process: subprocess.Popen[bytes] | None = None
        self._settings = (*_SETTINGS, *settings)

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="qeaas-pg-"))
        self._as_owner: dict[str, Any] = {"cwd": self.folder}
        if os.geteuid() == 0:  # which PostgreSQL refuses to run as
            import pwd  # Windows has none, and loads this file for test_desktop.py

            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._as_owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        try:
            flags = ("-D", "data", "-U", "admin", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
            initdb = [program("initdb"), *flags]
            subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self._as_owner)
            (self.folder / "data/pg_hba.conf").write_text(_ACCESS)
            self.start()
            self.sql(f"CREATE ROLE qeaas LOGIN; CREATE ROLE guarded LOGIN PASSWORD '{PASSWORD}'")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)

    def start(self) -> None:
        if self.process:
            return
        settings = [f"--{setting}" for setting in self._settings]
        command = [program("postgres"), "-D", "data", "-p", str(self.port), "-k", str(self.folder)]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([*command, *settings], stderr=log, **self._as_owner)
        deadline = time.monotonic() + PATIENCE
        while True:
            with contextlib.suppress(psycopg.OperationalError):
                self.sql("SELECT")
                return
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"PostgreSQL did not start:\n{self.log}")
            time.sleep(0.02)

    def stop(self, number: int = signal.SIGINT) -> None:
        """SIGINT ends every session and shuts down in order. SIGQUIT is as a crash."""
        if self.process:
            self.process.send_signal(number)
            self.process.wait(PATIENCE)
            self.process = None

    def restart(self) -> None:
        self.stop()
        self.start()

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """Its connections stay open and the kernel takes new ones, but nothing is answered."""
        _signal(pids := [self.pid], signal.SIGSTOP)
        try:
            pids += children_of(self.pid)
            _signal(pids, signal.SIGSTOP)
            yield
        finally:
            _signal(pids, signal.SIGCONT)

    @property
    def pid(self) -> int:
        if not self.process:
            raise RuntimeError("PostgreSQL is not running")
        return self.process.pid

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    def sql(self, statement: str, database: str = "postgres") -> list[tuple[Any, ...]]:
        """Run it as the superuser."""
        with psycopg.connect(
            host=str(self.folder), port=self.port, dbname=database, user="admin", autocommit=True
        ) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description is not None else []

    def new_database(self, owner: str = "qeaas", options: str = "") -> str:
        """Give the URL of an empty one."""
        name = f"fleet_{uuid.uuid4().hex[:12]}"
        self.sql(f"CREATE DATABASE {name} OWNER {owner} {options}")
        return f"postgresql://{owner}@127.0.0.1:{self.port}/{name}"

    def drop_database(self, url: str) -> None:
        self.sql(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


def children_of(pid: int) -> list[int]:
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(status.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(status.parent.name))
    return found


def _signal(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
