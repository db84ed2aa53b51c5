"""Two servers behind nginx, with the shipped configuration."""

import contextlib
import os
import re
import shutil
import socket
import subprocess

import pytest
from support.commands import PATIENCE, REPOSITORY, eventually
from support.device import UdpDevice

from qeaas.client import Client, ClientError


def free_port():
    """One that is free for TCP and UDP, and below the range that the kernel hands out."""
    for port in range(20000 + os.getpid() % 10000, 32000):
        with (
            socket.socket() as tcp,
            socket.socket(type=socket.SOCK_DGRAM) as udp,
            contextlib.suppress(OSError),
        ):
            tcp.bind(("127.0.0.1", port))
            udp.bind(("127.0.0.1", port))
            return port
    raise AssertionError("no free port")


@contextlib.contextmanager
def nginx(folder, servers):
    port = free_port()
    text = (REPOSITORY / "extras/deploy/nginx.conf").read_text()
    for address, server in zip(("192.0.2.11", "192.0.2.12"), servers, strict=True):
        text = text.replace(f"{address}:5684", f"127.0.0.1:{server.coaps_port}")
        text = text.replace(f"{address}:4433", f"127.0.0.1:{server.https_port}")
    text = re.sub(r"listen \d+", f"listen 127.0.0.1:{port}", re.sub(r"listen \[.*", "", text))
    text = re.sub(r"/run/|/var/log/nginx/", f"{folder}/", text)
    assert "192.0.2" not in text
    (folder / "nginx.conf").write_text(text.replace("worker_processes auto", "worker_processes 2"))
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "install nginx-light and libnginx-mod-stream"
    command = [
        program,
        "-e",
        folder / "error.log",
        "-c",
        folder / "nginx.conf",
        "-g",
        "daemon off;",
    ]
    with subprocess.Popen(command) as process:
        try:
            eventually(lambda: (folder / "nginx.pid").exists() or process.poll() is not None)
            assert process.poll() is None
            yield port
        finally:
            process.terminate()


def copy_registry(source, target):
    """As rsync does it: to a temporary name, then into place."""
    shutil.copy(source.state / "devices.db", target.state / "incoming")
    (target.state / "incoming").replace(target.state / "devices.db")


def refill(url, **options):
    with Client(url, timeout=PATIENCE, **options) as client:
        return client.fetch()


def test_devices_go_on_refilling_when_one_of_two_servers_stops(serve, tmp_path):
    first = serve()
    devices = [first.enroll(), first.enroll("--mode", "mutual")]
    web = {"token": first.token, "ca": first.ca}
    second = serve(state=shutil.copytree(first.state, tmp_path / "second"))
    with nginx(tmp_path, (first, second)) as port:
        coaps, https = f"coaps://127.0.0.1:{port}", f"https://127.0.0.1:{port}"

        def refill_all():
            replies = [refill(coaps, credentials=device) for device in devices * 2]
            return len({*replies, refill(https, **web)}) == 5

        eventually(
            lambda: (
                refill_all()
                and all(s.metric("requests_total", protocol="coaps") for s in (first, second))
            )
        )
        with contextlib.ExitStack() as stack:
            kept = [
                stack.enter_context(Client(coaps, credentials=devices[0], timeout=20))
                for _ in range(6)
            ]
            assert all(client.fetch() for client in kept)
            first.stop()
            assert all(refill_all() for _ in range(4))
            assert all(client.fetch() for client in kept)


def test_a_copy_of_the_registry_carries_enrolments_and_revocations(serve, server, tmp_path):
    old = server.enroll(name="old")
    replica = serve(state=shutil.copytree(server.state, tmp_path / "replica"))
    url = f"coaps://127.0.0.1:{replica.coaps_port}"
    with UdpDevice(old, replica.coaps_port) as connected:
        new = server.enroll()
        server.revoke("old")
        with pytest.raises(ClientError):
            refill(url, credentials=new)
        copy_registry(server, replica)
        assert connected.wait_for_close()
    assert refill(url, credentials=new)
    with pytest.raises(ClientError):
        refill(url, credentials=old)
