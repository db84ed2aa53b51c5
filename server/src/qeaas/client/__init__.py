"""A client for CoAPS and HTTPS that always verifies the server.

with Client("https://server:4433", token=token, ca="ca.pem") as client:
    key = client.fetch(32, "direct")
"""

from qeaas.client.api import AsyncClient, Client
from qeaas.client.base import ClientError, Refused, Response
from qeaas.client.generator import Random
from qeaas.credentials import CredentialsError

__all__ = [
    "AsyncClient",
    "Client",
    "ClientError",
    "CredentialsError",
    "Random",
    "Refused",
    "Response",
]
