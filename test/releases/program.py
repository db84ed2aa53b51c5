"""A program written against 1.0.0's Python client: program.py URL TOKEN CA LINE..."""

import asyncio
import sys

from qeaas.client import AsyncClient, Client, ClientError, Refused, Response
from qeaas.credentials import Credentials


def use(client):
    with client:
        for path in ("mixed", "direct"):
            assert len(client.fetch(2000, path)) == 2000
        assert len(client.fetch()) == 32
        assert [len(piece) for piece in client.stream(n=1025, path="mixed")] == [1024, 1]
        assert client.health()["direct"] is True
        reply = client.request("GET", "/entropy/mixed?n=0")
        assert (type(reply), reply.status, reply.retry_after) == (Response, 400, None)
        assert b"random_number" in client.request("GET", "/random_number/8").body


async def use_later(line):
    async with AsyncClient(Client(credentials=Credentials.decode(line))) as client:
        assert len(await client.fetch(40, "direct")) == 40
        assert (await client.health())["status"] == "ok"


url, token, ca, *lines = sys.argv[1:]
for line in lines:
    use(Client(credentials=line, timeout=60))
use(Client(url, credentials=lines[-1], timeout=60))
use(web := Client(url, token=token, ca=ca, server_name=None, allow_classical=False, timeout=60))
with web:
    assert web.request("POST", "/v1/entropy", {"block_size": 8}).status == 200
    assert b"qeaas_entropy_bytes_total" in web.request("GET", "/metrics").body
asyncio.run(use_later(lines[0]))
try:
    use(Client(url, token="wrong", ca=ca, timeout=60))
except ClientError as error:
    print(type(error) is Refused and error.status)
