"""extras/openssl-provider, under the real openssl command."""

import asyncio
import os
import subprocess

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from support.commands import REPOSITORY

from .helpers import conditioned, healthy_supply, run_async, until_state

pytestmark = pytest.mark.usefixtures("known_label")

PROVIDER = REPOSITORY / "extras" / "openssl-provider"
RAND = ("rand", "32")
GENPKEY = ("genpkey", "-algorithm", "ED25519")


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    directory = tmp_path_factory.mktemp("modules")
    subprocess.run(["make", "-C", PROVIDER, f"OUT={directory}", "CFLAGS=-Werror"], check=True)
    return directory


@pytest.fixture
def openssl(modules, socket_path):
    async def run(*arguments, modules=modules):
        environment = {
            **os.environ,
            "OPENSSL_CONF": str(PROVIDER / "openssl.cnf"),
            "OPENSSL_MODULES": str(modules),
            "QEAAS_SOCKET": str(socket_path),
        }
        return await asyncio.to_thread(
            subprocess.run, ["openssl", *arguments], env=environment, capture_output=True
        )

    return run


async def assert_fails(openssl, text, **options):
    for command in (RAND, GENPKEY):
        result = await openssl(*command, **options)
        assert result.returncode == 1
        assert result.stdout == b""
        assert text in result.stderr.decode()


@run_async
async def test_random_bytes_and_keys_are_the_sources_bytes(openssl, fifo, socket_path):
    async with healthy_supply(fifo.spec, local_socket=socket_path):
        random = (await openssl(*RAND)).stdout
        key = load_pem_private_key((await openssl(*GENPKEY)).stdout, None)
        assert len((await openssl("rand", "200000")).stdout) == 200_000
        curve = await openssl("genpkey", "-algorithm", "EC", "-pkeyopt", "group:P-256")
        assert load_pem_private_key(curve.stdout, None).key_size == 256
    stream = conditioned(bytes(fifo.sent))
    assert len(random) == 32
    assert random in stream
    assert key.private_bytes_raw() in stream


@run_async
async def test_it_fails_without_a_server(openssl):
    await assert_fails(openssl, "cannot reach qeaas serve")


@run_async
async def test_it_fails_without_hardware(openssl, socket_path):
    async with healthy_supply("os", local_socket=socket_path):
        await assert_fails(openssl, "no healthy hardware source")


@run_async
async def test_it_fails_in_a_quarantine(openssl, fifo, socket_path):
    async with healthy_supply(fifo.spec, local_socket=socket_path) as supply:
        fifo.produce = bytes
        await until_state(supply, "quarantined")
        await assert_fails(openssl, "no healthy hardware source")


@run_async
async def test_it_fails_when_the_module_is_missing(openssl, tmp_path):
    await assert_fails(openssl, "", modules=tmp_path)


@pytest.mark.parametrize(
    ("header", "size"),
    [
        ("", 0),
        ("0100 00000020", 31),
        ("0100 00000010", 32),
        ("0200 00000020", 32),
        ("0102 00000020", 32),
    ],
)
@run_async
async def test_it_fails_on_a_cut_or_strange_reply(openssl, socket_path, header, size):
    async def answer(reader, writer):
        await reader.readexactly(6)
        writer.write(bytes.fromhex(header) + os.urandom(size))
        writer.close()

    async with await asyncio.start_unix_server(answer, socket_path):
        await assert_fails(openssl, "no complete reply")
