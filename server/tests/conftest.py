import contextlib
import os
import signal

import pytest
from hypothesis import HealthCheck, settings
from postgres_cluster import Cluster
from support.commands import Server
from support.registries import fork, opened_by_helpers, share
from support.rig import Rig

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

# A shell ignores Ctrl-C in its background jobs, and the commands that we start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    config.addinivalue_line("markers", "registries(*kinds): run once on each kind of registry")


def pytest_generate_tests(metafunc):
    mark = metafunc.definition.get_closest_marker("registries")
    if mark and "registry" in metafunc.fixturenames:
        metafunc.parametrize("registry", mark.args)


@pytest.fixture(autouse=True)
def no_real_state(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "default-state"))
    for name in [name for name in os.environ if name.startswith(("PG", "QEAAS_REGISTRY"))]:
        monkeypatch.delenv(name)
    with opened_by_helpers:
        yield


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def new_database(request):
    """Give a function that makes one. PostgreSQL is started only for a test that calls it."""
    with contextlib.ExitStack() as stack:

        def make(*arguments, **options):
            cluster = request.getfixturevalue("cluster")
            url = cluster.new_database(*arguments, **options)
            stack.callback(cluster.drop_database, url)
            return url

        yield make


@pytest.fixture
def forked(state, tmp_path, new_database):
    """Give a function that copies the state folder and its registry, under a name."""
    return lambda name: fork(state, tmp_path / name, new_database)


@pytest.fixture
def registry():
    """The kind that `state` and `server` have. See ON_BOTH in support/registries.py."""
    return "sqlite"


@pytest.fixture
def state(tmp_path, registry, new_database):
    folder = tmp_path / "state"
    return share(folder, new_database()) if registry == "postgres" else folder


@pytest.fixture
def serve(state):
    """Start servers of the test's own. Any traceback in their logs fails it."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, state=state, **options: stack.enter_context(
            Server(state, *flags, **options)
        )


@pytest.fixture(scope="session")
def sqlite_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("default") / "state") as running:
        yield running


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory, cluster):
    folder = share(tmp_path_factory.mktemp("shared") / "state", cluster.new_database())
    with Server(folder) as running:
        yield running


@pytest.fixture
def server(request, registry):
    """A server with the default settings, which tests share."""
    return request.getfixturevalue(f"{registry}_server")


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
