import functools

import pytest
from entropy.helpers import Fifo
from release import MODES, OldServer
from support.commands import eventually


@pytest.fixture(scope="session")
def old_server(tmp_path_factory):
    """As `server`, of release 1.0.0."""
    folder = tmp_path_factory.mktemp("old-server")
    qrng = Fifo(folder / "qrng")
    flags = ("--allow-anonymous", "--rate", "0", "--anonymous-rate", "0", "--source", qrng.spec)
    try:
        with OldServer(folder / "state", *flags) as running:
            eventually(lambda: running.metric("source_healthy"))
            yield running
    finally:
        qrng.unplug()


@pytest.fixture(scope="session")
def line_from():
    """One line for each server and mode, since 1.0.0's command takes a while to start."""
    return functools.cache(lambda server, mode: server.enroll(*MODES[mode]))
