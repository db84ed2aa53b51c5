import contextlib
import itertools

import pytest
from board import Board
from entropy.helpers import Fifo
from hypothesis import HealthCheck, settings
from link import Link
from odd_server import OddServer
from support.commands import Server, eventually

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

UNLIMITED = ("--rate", "0", "--anonymous-rate", "0")


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


def closing_factory(cleanup, kind):
    return lambda *args, **kwargs: cleanup.enter_context(contextlib.closing(kind(*args, **kwargs)))


@pytest.fixture
def boot(cleanup, tmp_path):
    """Powers a board on, with its radio off. It has new flash unless it is given some."""
    numbers = itertools.count()

    def power_on(flash=None, **options):
        flash = flash or tmp_path / f"flash{next(numbers)}"
        return closing_factory(cleanup, Board)(flash, **options)

    return power_on


@pytest.fixture
def online(boot):
    """A board on Wi-Fi that has begun with the credentials and has the settings."""

    def start(credentials, build="checked", flash=None, environment=None, **settings):
        board = boot(flash, build=build, **(environment or {}))
        board.wifi()
        assert board.begin(credentials) == "ok"
        board.configure(**settings)
        return board

    return start


@pytest.fixture
def make_link(cleanup):
    return closing_factory(cleanup, Link)


@pytest.fixture
def odd_server(cleanup):
    return closing_factory(cleanup, OddServer)


@pytest.fixture
def serve(cleanup, tmp_path):
    """A server of the test's own, with no hardware unless it is given some."""
    return lambda *flags, state=tmp_path / "state": cleanup.enter_context(Server(state, *flags))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A shared server that admits anyone, and whose QRNG is a FIFO."""
    folder = tmp_path_factory.mktemp("server")
    qrng = Fifo(folder / "qrng")
    try:
        with Server(folder / "state", "--allow-anonymous", "--source", qrng.spec, *UNLIMITED) as s:
            eventually(lambda: s.metric("source_healthy"))
            yield s
    finally:
        qrng.unplug()


@pytest.fixture
def link(make_link, server):
    return make_link(server.coaps_port)


MODES = {
    "key-mixed": ("--path", "mixed"),
    "key-direct": ("--path", "direct"),
    "certificate": ("--mode", "certificate", "--path", "mixed"),
}


@pytest.fixture(params=MODES)
def credentials(request, server):
    """Each of the three shapes that a refill has on the wire."""
    return server.enroll(*MODES[request.param])
