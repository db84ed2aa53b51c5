"""What a running server must ride out: stray signals, a hung worker, and too few connections."""

import contextlib
import json
import os
import signal
import socket

import pytest
from support.commands import PATIENCE, QEAAS, eventually
from support.web import RawHttps, http
from test_supply_served import running, workers_of

from qeaas.client import Client


def limited(flags):
    return ("sh", "-c", f'ulimit {flags} && exec "$@"', "sh", *QEAAS)


def health(server):
    with server.https(timeout=PATIENCE) as client:
        return json.loads(client.request("GET", "/health").body)["status"]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_signal_to_reload_stops_no_process(serve, workers):
    server = serve("--workers", workers)
    before = workers_of(server)
    for number in (signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
        os.killpg(server.process.pid, number)
        eventually(lambda number=number: f"Going on after {number.name}" in server.log)
    assert health(server) == "ok"
    assert workers_of(server) == before
    assert server.stop() == 0
    assert "Warning" not in server.log


def test_a_hung_worker_shows_and_is_replaced(serve):
    server = serve("--workers", 2)
    hung = workers_of(server)[0]
    os.kill(hung, signal.SIGSTOP)
    eventually(lambda: health(server) == "degraded")
    eventually(lambda: not running(hung))
    eventually(lambda: health(server) == "ok")
    assert "has hung" in server.log
    assert server.metric("worker_restarts_total") == 1
    credentials = server.enroll()
    for _ in range(10):  # each from another port, and so spread over both workers
        with Client(credentials=credentials, timeout=PATIENCE) as client:
            assert client.fetch()


@pytest.mark.parametrize("limit", [256, 32])
def test_idle_sockets_beyond_the_descriptor_limit_leave_a_short_log(serve, limit):
    server = serve(command=limited(f"-n {limit}"))
    assert f"The limit of {limit} open files" in server.log
    credentials = server.enroll()
    with contextlib.ExitStack() as stack:
        for _ in range(3 * limit):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.https_port)))
        with server.https(timeout=PATIENCE) as web, Client(credentials=credentials) as device:
            assert web.fetch() and device.fetch()
    assert len(server.log.splitlines()) < 60


def test_a_soft_descriptor_limit_is_raised(serve):
    assert "open files" not in serve(command=limited("-S -n 64")).log


def test_one_token_cannot_lock_out_the_others(serve):
    server = serve("--max-https-connections", 8, "--https-timeout", 600)
    request = f"GET /health HTTP/1.1\r\nHost: x\r\nX-API-KEY: {server.new_token('greedy')}\r\n\r\n"
    with contextlib.ExitStack() as stack:
        modest = stack.enter_context(server.https(timeout=PATIENCE))
        modest.fetch()
        for _ in range(20):
            greedy = stack.enter_context(RawHttps(server))
            greedy.send(request.encode())
            greedy.read_until(b"sources")
        assert http(server, "GET /health", f"X-API-KEY: {server.new_token('late')}")[0] == 200
        modest.fetch()
        assert server.metric("handshakes_total", protocol="https", result="ok") == 23


@pytest.mark.parametrize("route", ["/health", "/metrics", "/v1/capabilities", "/v1/healthtest"])
def test_head_is_get_without_the_body(server, route):
    status, headers, body = http(server, f"HEAD {route}", f"X-API-KEY: {server.token}")
    assert (status, body) == (200, b"")
    assert int(headers["Content-Length"]) > 0
