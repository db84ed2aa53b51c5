"""`qeaas.client.Random`, and a `Client` across a fork."""

import copy
import ctypes
import multiprocessing
import os
import pickle
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import PATIENCE

from qeaas.client import Client, ClientError, Random, Refused, Response
from qeaas.client.base import explain
from qeaas.tls.causes import Alert, TlsError
from qeaas.tls.channel import Channel

CALLS = {
    "betavariate": (2, 3),
    "binomialvariate": (20, 0.4),
    "choice": (range(1000),),
    "choices": (range(1000),),
    "expovariate": (1,),
    "gammavariate": (2, 3),
    "gauss": (),
    "getrandbits": (77,),
    "lognormvariate": (0, 1),
    "normalvariate": (),
    "paretovariate": (2,),
    "randbytes": (5,),
    "randint": (1, 6),
    "random": (),
    "randrange": (10**30,),
    "sample": (range(1000), 3),
    "shuffle": ([1, 2, 3],),
    "triangular": (),
    "uniform": (1, 2),
    "vonmisesvariate": (0, 1),
    "weibullvariate": (1, 1),
}
METHODS = {name for name in dir(random.Random) if name[0].islower()} - {"seed"}


class Recording(Client):
    """Gives the bytes of a seeded generator, and keeps them."""

    def __init__(self):
        self.given, self.sizes = b"", []
        self._source = random.Random(1)

    def fetch(self, n=32, path=None):
        self.given += (data := self._source.randbytes(n))
        self.sizes.append(n)
        return data


@pytest.fixture(params=["coaps", "https"])
def client(request, open_server):
    line = open_server.enroll()
    with (
        open_server.https(timeout=PATIENCE)
        if request.param == "https"
        else Client(credentials=line, timeout=PATIENCE)
    ) as client:
        yield client


def in_child(job, fork=os.fork):
    ours, theirs = multiprocessing.Pipe(duplex=False)
    if (child := fork()) == 0:
        try:
            theirs.send(job())
        finally:
            os._exit(0)
    theirs.close()
    try:
        assert ours.poll(PATIENCE), "the child hangs"
        return ours.recv()
    finally:
        ours.close()
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


@pytest.mark.parametrize("name", sorted(METHODS - {"getstate", "setstate"}))
def test_every_method_draws_on_the_client_and_on_nothing_else(name):
    def values(client):
        method = getattr(Random(client, buffer=0), name)
        return [(method(*copy.deepcopy(CALLS[name])), len(client.given)) for _ in range(20)]

    first = values(Recording())
    assert first == values(Recording())
    assert len({drawn for _, drawn in first} - {0}) == 20  # no call lives on an earlier one's bytes


def test_values_are_the_bytes_in_order_and_each_is_used_once():
    generator = Random(client := Recording(), buffer=100)
    assert (generator.getrandbits(0), generator.randbytes(0), client.sizes) == (0, b"", [])
    bits, fraction = generator.getrandbits(12), generator.random()
    rest = b"".join(generator.randbytes(n) for n in (90, 2, 500))
    assert bits == int.from_bytes(client.given[:2]) >> 4
    assert fraction == (int.from_bytes(client.given[2:9]) >> 3) / 2**53
    assert (rest, client.sizes) == (client.given[9:], [100, 100, 401])


def test_it_has_no_seed_and_no_state():
    generator = Random(client := Recording())
    assert isinstance(generator, random.Random)
    values = [generator.seed(1) or generator.randbytes(8) for _ in range(2)]
    assert b"".join(values) == client.given[:16]
    for action in (Random.getstate, pickle.dumps, copy.copy, copy.deepcopy):
        with pytest.raises(NotImplementedError):
            action(generator)
    with pytest.raises(NotImplementedError):
        generator.setstate(random.getstate())
    with pytest.raises(TypeError, match="cannot be seeded"):
        Random(42)
    for path in (4096, "Direct"):
        with pytest.raises(ValueError, match="path must be"):
            Random(client, path)
    for action in (generator.randbytes, generator.getrandbits, lambda n: Random(client, buffer=n)):
        with pytest.raises(ValueError, match="negative"):
            action(-1)
        with pytest.raises(TypeError):
            action(1.5)


def test_it_raises_while_the_server_is_away_and_then_goes_on(serve):
    server = serve()
    with Client(credentials=server.enroll()) as client:
        with pytest.raises(Refused, match="no quantum source"):
            Random(client, "direct").random()
        generator = Random(client, buffer=16)
        assert generator.randbytes(10)
        server.stop()
        with pytest.raises(ClientError, match="No answer"):
            generator.random()
        serve("--coaps-port", server.coaps_port)
        assert len(generator.randbytes(7)) == 7


def test_a_workers_error_reaches_its_parent_whole():
    refused = Refused(Response(503, b"no source", 7))
    revoked = explain("there", TlsError("alert", Alert.UNKNOWN_PSK_IDENTITY))
    for error in (refused, revoked, ClientError("No answer.")):
        for copied in (pickle.loads(pickle.dumps(error)), copy.copy(error)):
            assert (type(copied), str(copied)) == (type(error), str(error))
    assert vars(pickle.loads(pickle.dumps(refused))) == {"status": 503, "retry_after": 7}
    assert pickle.loads(pickle.dumps(revoked)).failure.cause is Alert.UNKNOWN_PSK_IDENTITY


def test_a_secret_may_be_all_that_was_read_from_its_file(server, tmp_path):
    with Client(server.https_url, token=f"\ufeff{server.token}\r\n", ca=server.ca) as client:
        assert len(client.fetch()) == 32
    for name in ("token", "api_key"):
        with pytest.raises(ClientError, match="Copy it again"):
            Client(server.https_url, **{name: f"\u201c{server.token}\u201d"})
    for credentials in (tmp_path / "line", b"qe1;"):
        with pytest.raises(TypeError, match="the line itself"):
            Client(credentials=credentials)


def test_threads_take_turns_at_the_buffer():
    """The second draw starts while the first is fetching what would serve them both."""
    fetching, second_fetch = threading.Event(), threading.Event()

    class Slow(Recording):
        def fetch(self, n=32, path=None):
            (second_fetch if fetching.is_set() else fetching).set()
            second_fetch.wait(0.3)
            return super().fetch(n, path)

    generator = Random(client := Slow(), buffer=16)
    with ThreadPoolExecutor() as threads:
        first = threads.submit(generator.randbytes, 8)
        assert fetching.wait(PATIENCE)
        second = generator.randbytes(8)
    assert first.result() + second == client.given


def test_threads_never_get_the_same_bytes(client):
    generator = Random(client)
    with ThreadPoolExecutor(8) as threads:
        values = list(threads.map(generator.randbytes, [16] * 4000))
    assert len(set(values)) == 4000


@pytest.mark.parametrize("how", ["Python", "C", "same id"])
def test_a_child_shares_no_bytes_and_no_connection(client, how, monkeypatch):
    def draw():
        return [generator.gauss(), *(generator.randbytes(16) for _ in range(100))]

    def in_the_child():
        with client:
            return client._line.get().connection is None, draw()

    if how == "same id":  # as in a new PID namespace, or when ids come round again
        monkeypatch.setattr(os, "getpid", lambda: 1)
    generator = Random(client)
    generator.gauss()
    connection = client._line.get().connection
    unconnected, theirs = in_child(in_the_child, ctypes.PyDLL(None).fork if how == "C" else os.fork)
    assert unconnected
    assert not set(theirs) & set(draw())
    assert client._line.get().connection is connection


def test_a_child_is_not_held_up_by_a_thread_of_its_parent(client, monkeypatch):
    inside, leave, send = threading.Event(), threading.Event(), Client._send

    def held(*arguments, **options):
        if not inside.is_set():
            inside.set()
            leave.wait()
        return send(*arguments, **options)

    monkeypatch.setattr(Client, "_send", held)
    generator = Random(client)
    with ThreadPoolExecutor() as threads:
        ours = threads.submit(generator.randbytes, 16)
        try:
            assert inside.wait(PATIENCE)
            theirs = in_child(lambda: generator.randbytes(16))
        finally:
            leave.set()
    assert len({ours.result(), theirs}) == 2


def test_a_fork_waits_for_a_thread_to_leave_openssl(client, monkeypatch):
    inside, left, feed = threading.Event(), threading.Event(), Channel.feed

    def slow(channel, data):
        if not inside.is_set():
            inside.set()
            left.wait(0.3)
            left.set()
        return feed(channel, data)

    monkeypatch.setattr(Channel, "feed", slow)
    with ThreadPoolExecutor() as threads:
        threads.submit(client.fetch)
        assert inside.wait(PATIENCE)
        assert in_child(lambda: left.is_set() and len(client.fetch())) == 32
