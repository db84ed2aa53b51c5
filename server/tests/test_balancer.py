"""Two servers behind nginx, with the shipped configuration."""

import contextlib
import shutil

import pytest
from support.commands import PATIENCE, eventually
from support.device import UdpDevice
from support.nginx import nginx

from qeaas.client import Client, ClientError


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
