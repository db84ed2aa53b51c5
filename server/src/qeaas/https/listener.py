"""Accepting HTTPS connections, up to a bound."""

import asyncio
import socket

from qeaas.https.connection import Connection
from qeaas.service.gate import Gate
from qeaas.service.routes import Routes
from qeaas.service.server_contexts import ServerContexts
from qeaas.settings import Settings


class Listener:
    def __init__(
        self, settings: Settings, contexts: ServerContexts, gate: Gate, routes: Routes
    ) -> None:
        self.connections: dict[Connection, asyncio.Task[None]] = {}
        self._settings = settings
        self._contexts = contexts
        self._gate = gate
        self._routes = routes

    async def start(self, tcp: socket.socket) -> None:
        self._server = await asyncio.start_server(self._accept, sock=tcp)

    async def close(self) -> None:
        self._server.close()
        tasks = list(self.connections.values())
        for connection in list(self.connections):
            self._drop(connection)
        await asyncio.gather(*tasks, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self.connections) >= self._settings.max_https_connections:
            self._gate.warnings.warning("https", "HTTPS is full: see --max-https-connections")
            # The oldest stranger makes way, so that idle sockets cannot lock anyone out.
            stranger = next((other for other in self.connections if not other.known), None)
            if stranger is None:
                writer.transport.abort()
                return
            self._drop(stranger)
        context = self._contexts.https
        connection = Connection((reader, writer), context, self._settings, self._gate, self._routes)
        task = self.connections[connection] = asyncio.create_task(connection.run())
        task.add_done_callback(lambda _: self.connections.pop(connection, None))

    def _drop(self, connection: Connection) -> None:
        self.connections.pop(connection).cancel()
        connection.abort()
