"""The `qeaas` command, in this process and as a running server."""

import contextlib
import io
import re
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from qeaas.cli.main import main
from qeaas.client import Client
from qeaas.credentials import Credentials

QEAAS = (sys.executable, "-m", "qeaas")
LOOPBACK = ("--bind", "127.0.0.1", "--coaps-port", "0", "--https-port", "0", "--admin-port", "0")
REPOSITORY = Path(__file__).parents[3]
PATIENCE = 60


class Result(NamedTuple):
    status: int
    out: str
    err: str


def qeaas(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    out.flush()
    return Result(status, out.buffer.getvalue().decode(errors="surrogateescape"), err.getvalue())


def succeeds(*arguments):
    result = qeaas(*arguments)
    assert result.status == 0, result.err
    return result.out.strip()


def fails(*arguments):
    """Give the error, which must leave nothing on standard output."""
    result = qeaas(*arguments)
    assert result.status != 0
    assert result.out == ""
    return result.err


def enroll(state, *flags, name=None):
    name = name or uuid.uuid4().hex
    line = succeeds("enroll", name, "--state", state, "--host", "127.0.0.1", *flags)
    return Credentials.decode(line)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


class Server:
    """`qeaas serve` on loopback. Later flags override the defaults."""

    def __init__(self, state, *flags, command=QEAAS):
        self.state = state
        self._output = state.with_name(f"{uuid.uuid4().hex}.log")
        source = () if "--source" in flags else ("--source", "os")
        arguments = [*command, "serve", "--state", state, *LOOPBACK, *source, *map(str, flags)]
        with self._output.open("w") as output:
            self.process = subprocess.Popen(
                arguments, stdout=output, stderr=output, cwd=state.parent, start_new_session=True
            )
        try:
            eventually(lambda: "Next" in self.log or self.process.poll() is not None)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.process.kill()
            raise
        self.coaps_port = int(re.search(r"coaps://\S+:(\d+)", self.log)[1])
        self.https_port = int(re.search(r"https://\S+:(\d+)\n", self.log)[1])
        self.https_url = f"https://127.0.0.1:{self.https_port}"
        self.admin_url = re.search(r"Status: +(\S+)", self.log)[1]
        self.ca = state / "ca.pem"
        self._token = None

    @property
    def log(self):
        return self._output.read_text("utf-8")

    @property
    def token(self):
        self._token = self._token or self.new_token(uuid.uuid4().hex)
        return self._token

    def new_token(self, name):
        return succeeds("token", name, "--state", self.state)

    def enroll(self, *flags, name=None):
        return enroll(self.state, "--port", self.coaps_port, *flags, name=name)

    def revoke(self, name):
        succeeds("revoke", name, "--state", self.state)

    def https(self, **options):
        return Client(self.https_url, **{"token": self.token, "ca": self.ca, **options})

    def metric(self, name, **labels):
        with self.https(timeout=PATIENCE) as client:
            text = client.request("GET", "/metrics").body.decode()
        return sum(
            sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
            if sample.name == f"qeaas_{name}" and labels.items() <= sample.labels.items()
        )

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        assert "Traceback" not in self.log, self.log
        assert " ERROR " not in self.log, self.log
