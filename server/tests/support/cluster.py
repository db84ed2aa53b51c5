"""A private PostgreSQL on loopback. It touches no cluster of the system's."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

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


def program(name):
    """Debian keeps the server's programs off the PATH."""
    folders = Path("/usr/lib/postgresql").glob("*/bin")
    newest = sorted(folders, key=lambda folder: float(folder.parent.name), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*map(str, newest), os.environ["PATH"]]))
    assert found, "install postgresql"
    return found


def free_port():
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

    def __init__(self, *settings):
        self.port = free_port()
        self.process = None
        self._settings = (*_SETTINGS, *settings)

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="qeaas-pg-"))
        self._as_owner = {"cwd": self.folder}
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

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)

    def start(self):
        if self.process:
            return
        settings = [f"--{setting}" for setting in self._settings]
        command = [program("postgres"), "-D", "data", "-p", str(self.port), "-k", self.folder]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([*command, *settings], stderr=log, **self._as_owner)
        deadline = time.monotonic() + PATIENCE
        while True:
            with contextlib.suppress(psycopg.OperationalError):
                self.sql("SELECT")
                return
            assert self.process.poll() is None and time.monotonic() < deadline, self.log
            time.sleep(0.02)

    def stop(self, number=signal.SIGINT):
        """SIGINT ends every session and shuts down in order. SIGQUIT is as a crash."""
        if self.process:
            self.process.send_signal(number)
            self.process.wait(PATIENCE)
            self.process = None

    def restart(self):
        self.stop()
        self.start()

    @contextlib.contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextlib.contextmanager
    def frozen(self):
        """Its connections stay open and the kernel takes new ones, but nothing is answered."""
        pids = [self.process.pid]
        self.process.send_signal(signal.SIGSTOP)
        try:
            pids += children_of(self.process.pid)
            _signal(pids, signal.SIGSTOP)
            yield
        finally:
            _signal(pids, signal.SIGCONT)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def sql(self, statement, database="postgres"):
        """Run it as the superuser."""
        place = {"host": str(self.folder), "port": self.port, "dbname": database, "user": "admin"}
        with psycopg.connect(autocommit=True, **place) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description is not None else None

    def new_database(self, owner="qeaas", options=""):
        """Give the URL of an empty one."""
        name = f"fleet_{uuid.uuid4().hex[:12]}"
        self.sql(f"CREATE DATABASE {name} OWNER {owner} {options}")
        return f"postgresql://{owner}@127.0.0.1:{self.port}/{name}"

    def drop_database(self, url):
        self.sql(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


def children_of(pid):
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(status.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(status.parent.name))
    return found


def _signal(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
