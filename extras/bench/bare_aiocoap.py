"""The baseline of server.py: one aiocoap resource on plain UDP, at the port given."""

import asyncio
import os
import sys
from typing import Any

import aiocoap  # type: ignore[import-untyped]
import aiocoap.resource  # type: ignore[import-untyped]
from serving import HOST


class Entropy(aiocoap.resource.Resource):  # type: ignore[misc]
    async def render_get(self, request: Any) -> Any:
        size = int(request.opt.uri_query[0].removeprefix("n="))
        return aiocoap.Message(payload=os.urandom(size), max_age=0)


async def serve(port: int) -> None:
    site = aiocoap.resource.Site()
    site.add_resource(["entropy", "mixed"], Entropy())
    await aiocoap.Context.create_server_context(site, bind=(HOST, port), transports=["udp6"])
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1])))
