import contextlib
import signal

import pytest
from hypothesis import HealthCheck, settings
from support.commands import Server
from support.rig import Rig

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

# A shell ignores Ctrl-C in its background jobs, and the commands that we start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def no_real_state(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "default-state"))


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def serve(state):
    """Start servers of the test's own. Any traceback in their logs fails it."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, state=state, **options: stack.enter_context(
            Server(state, *flags, **options)
        )


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A server with the default settings, which tests share."""
    with Server(tmp_path_factory.mktemp("default") / "state") as running:
        yield running


@pytest.fixture(scope="session")
def open_server(tmp_path_factory):
    flags = ("--allow-anonymous", "--allow-classical", "--rate", "0", "--anonymous-rate", "0")
    with Server(tmp_path_factory.mktemp("open") / "state", *flags) as running:
        yield running


@pytest.fixture
def make_rig(state):
    with contextlib.ExitStack() as stack:

        def make(folder=state, **settings):
            rig = Rig(folder, **settings)
            stack.callback(rig.state.close)
            stack.callback(rig.gate.clerk.close)
            return rig

        yield make


@pytest.fixture
def rig(make_rig):
    return make_rig()
