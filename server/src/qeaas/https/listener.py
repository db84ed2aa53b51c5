"""Accepting HTTPS connections, up to a bound."""

import asyncio
import socket
from collections import Counter

from qeaas.https.connection import Connection
from qeaas.service.accepting import start_accepting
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
        self._server = await start_accepting(tcp, self._accept)

    async def close(self) -> None:
        self._server.close()
        tasks = list(self.connections.values())
        for connection in list(self.connections):
            self._drop(connection)
        await asyncio.gather(*tasks, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self.connections) >= self._settings.max_https_connections:
            self._gate.warnings.warning("https", "HTTPS is full: see --max-https-connections")
            if (loser := self._to_make_way()) is None:
                writer.transport.abort()
                return
            self._drop(loser)
        connection = Connection(
            (reader, writer), self._contexts, self._settings, self._gate, self._routes
        )
        task = self.connections[connection] = asyncio.create_task(connection.run())
        task.add_done_callback(lambda _: self.connections.pop(connection, None))

    def _to_make_way(self) -> Connection | None:
        """Choose so that neither idle sockets nor one greedy token can lock anyone out.

        A stranger has shown no credentials yet. Strangers may take a quarter of the room from
        whoever holds the most, and beyond that they push out only each other.
        """
        held = Counter(connection.holder for connection in self.connections)
        crowded = held.pop(None, 0) >= max(2, len(self.connections) // 4)
        holder, most = max(held.items(), key=lambda item: item[1], default=(None, 0))
        if crowded or most < 2:
            holder = None
        return next((oldest for oldest in self.connections if oldest.holder == holder), None)

    def _drop(self, connection: Connection) -> None:
        self.connections.pop(connection).cancel()
        connection.abort()
