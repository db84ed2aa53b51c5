"""HTTPS against a running server."""

import base64
import json
import subprocess
from datetime import UTC, datetime

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, mldsa
from cryptography.hazmat.primitives.serialization import Encoding
from support.commands import LOOPBACK, eventually, fails, succeeds
from support.web import RawHttps, http

from qeaas.client import Client, ClientError, Refused
from qeaas.state import pki
from qeaas.tls.causes import TlsError

ROUTES = [
    "GET /entropy/mixed",
    "GET /entropy/direct",
    "GET /random_number/4",
    "GET /health",
    "GET /metrics",
    "GET /v1/capabilities",
    "POST /v1/entropy",
    "GET /v1/healthtest",
]


@pytest.mark.parametrize("route", ROUTES)
def test_every_route_needs_credentials(server, route):
    status, headers, _ = http(server, route)
    assert (status, headers["WWW-Authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize(
    "header", ["Authorization: Bearer", "authorization: bearer ", "X-API-KEY:"]
)
def test_a_token_gets_uncacheable_entropy(server, header):
    status, headers, body = http(server, "GET /entropy/mixed?n=100", f"{header} {server.token}")
    assert (status, len(body), headers["Cache-Control"]) == (200, 100, "no-store")
    assert headers["Content-Type"] == "application/octet-stream"


def test_a_bad_token_is_never_anonymous(open_server):
    good = f"X-API-KEY: {open_server.token}"
    assert http(open_server)[0] == 200
    for headers in (
        ["Authorization: Bearer wrong"],
        ["Authorization: Bearer"],
        [f"Authorization: Basic {open_server.token}"],
        ["X-API-KEY: \u00e9"],
        [good + "x"],
        [good, "Authorization: Bearer wrong"],
        [f"X-API-KEY: {open_server.enroll().id}"],
    ):
        assert http(open_server, "GET /entropy/mixed", *headers)[0] == 401


def test_metrics_are_never_anonymous(open_server):
    assert http(open_server, "GET /metrics")[0] == 401


def test_a_token_does_not_carry_over_to_the_next_request(server):
    with RawHttps(server) as connection:
        request = "GET /health HTTP/1.1\r\nHost: x\r\n{}\r\n\r\n"
        connection.send(
            (request.format(f"X-API-KEY: {server.token}") + request.format("A: b")).encode()
        )
        assert connection.read_to_end().split(b"HTTP/1.1 ")[2].startswith(b"401")


def test_tokens_are_stored_hashed_and_revoked_on_open_connections(server):
    token = server.new_token("dashboard")
    with server.https(token=token) as client:
        client.fetch()
        server.revoke("dashboard")
        assert client.request("GET", "/health").status == 401
    assert subprocess.run(["grep", "-rqFe", token, server.state], check=False).returncode == 1
    assert token not in server.log


@pytest.mark.parametrize("key_type", ["ml-dsa", "ecdsa"])
def test_a_client_certificate_works_until_it_is_revoked(server, key_type):
    credentials = server.enroll("--mode", "mutual", "--key-type", key_type, name=f"web {key_type}")
    with Client(server.https_url, credentials=credentials) as client:
        assert len(client.fetch()) == 32
        server.revoke(f"web {key_type}")
        with pytest.raises(Refused, match="401"):
            client.fetch()
        with pytest.raises(ClientError, match="revoked"):
            client.fetch()


def test_a_client_certificate_comes_as_pem_too(server, tmp_path):
    flags = ("--mode", "mutual", "--pem", "--state", server.state)
    (pem := tmp_path / "client.pem").write_text(succeeds("enroll", "firewall", *flags))
    with RawHttps(server, pem=pem) as connection:
        connection.send(b"GET /health HTTP/1.0\r\n\r\n")
        assert connection.read_to_end().startswith(b"HTTP/1.1 200")


def test_ml_dsa_goes_to_clients_that_offer_it_and_ecdsa_to_the_rest(server):
    with RawHttps(server, signatures="ecdsa_secp256r1_sha256:mldsa44") as modern:
        assert isinstance(modern.certificate.public_key(), mldsa.MLDSA44PublicKey)
        assert modern.channel.connection.get_protocol_version_name() == "TLSv1.3"
    with RawHttps(server, signatures="ecdsa_secp256r1_sha256:rsa_pss_rsae_sha256") as browser:
        assert isinstance(browser.certificate.public_key(), ec.EllipticCurvePublicKey)


def test_classical_key_exchange_needs_its_flag(server, open_server):
    with pytest.raises(TlsError, match="handshake failure"), RawHttps(server, groups="X25519"):
        pass
    with RawHttps(open_server, groups="X25519") as connection:
        assert connection.channel.connection.get_group_name().lower() == "x25519"


def test_the_systems_curl_can_fetch(open_server):
    cas = open_server.ca.read_bytes() + (open_server.state / "ca-ecdsa.pem").read_bytes()
    (bundle := open_server.state.with_name("bundle.pem")).write_bytes(cas)
    url = f"{open_server.https_url}/entropy/mixed?n=77"
    command = ["curl", "-q", "-fsS", "--noproxy", "*", "--cacert", bundle, url]
    assert len(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) == 77


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("GET /entropy/mixed?n=1025", 400),
        ("GET /entropy/mixed?n=%ff", 400),
        ("GET /entropy/mixed?n=%33", 200),
        ("GET /entropy/direct", 503),
        ("GET /entropy%2fmixed", 404),
        ("GET /", 404),
        ("OPTIONS *", 404),
        ("CONNECT 127.0.0.1:1", 404),
        ("GET //[", 400),
        ("GET https://x/random_number/8", 200),
        ("HEAD /entropy/mixed", 405),
        ("GET /v1/entropy", 405),
        ("NOT HTTP AT ALL", 400),
    ],
)
def test_each_request_gets_its_status(open_server, line, status):
    answer, headers, body = http(open_server, line)
    assert answer == status
    assert ("Retry-After" in headers) == (status == 503)
    assert ("Allow" in headers) == (status == 405)
    if status != 200 and not line.startswith("HEAD"):
        assert json.loads(body)["detail"]


def test_a_client_that_waits_to_send_its_body_is_told_to_go_on(open_server):
    body = b'{"block_size": 4}'
    head = b"POST /v1/entropy HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\n"
    with RawHttps(open_server) as connection:
        connection.send(head + b"Content-Length: %d\r\n\r\n" % len(body))
        connection.read_until(b"HTTP/1.1 100")
        connection.send(body)
        assert b"HTTP/1.1 200" in connection.read_until(b'"entropy"')


def test_the_open_api_with_no_hardware(server):
    with server.https() as client:
        capabilities = json.loads(client.request("GET", "/v1/capabilities").body)
        limits = capabilities["entropy"]
        assert (limits["entropy_types"], capabilities["source_count"]) == (["mixed"], 0)
        largest = {"block_size": limits["max_block_size"], "block_count": limits["max_block_count"]}
        for request, lengths in ((largest, [1024] * 64), ({"block_size": 5}, [5])):
            blocks = json.loads(client.request("POST", "/v1/entropy", request).body)["entropy"]
            assert [len(base64.b64decode(block)) for block in set(blocks)] == lengths
        direct = {"block_size": 5, "entropy_type": "direct"}
        assert client.request("POST", "/v1/entropy", direct).status == 503
        assert json.loads(client.request("GET", "/v1/healthtest").body) == {"test_result": []}


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"\xff",
        b"{}",
        pytest.param(b"[" * 5000, id="deep"),
        b'{"block_size": 0}',
        b'{"block_size": 1025}',
        b'{"block_size": true}',
        b'{"block_size": "8"}',
        b'{"block_size": 8, "block_count": 65}',
        b'{"block_size": 8, "entropy_type": "quantum"}',
        b'{"block_size": 8, "entropy_type": []}',
    ],
)
def test_a_bad_open_api_request_is_422(open_server, body):
    assert (
        http(open_server, "POST /v1/entropy", f"Content-Length: {len(body)}", body=body)[0] == 422
    )


def own_certificate(folder, host):
    key = pki.generate_key("ecdsa")
    ca = pki.Identity(pki.self_sign(key), key)
    issued = pki.issue_server(ca, [host], datetime.now(UTC))
    (folder / "root.pem").write_bytes(ca.certificate.public_bytes(Encoding.PEM))
    chain = [issued.certificate.public_bytes(Encoding.PEM), (folder / "root.pem").read_bytes()]
    (folder / "chain.pem").write_bytes(b"".join(chain))
    (folder / "key.pem").write_bytes(pki.export_key(issued.key, Encoding.PEM))
    return issued.certificate


def test_an_operators_certificate_is_shown_and_followed(serve, tmp_path):
    def shown():
        with RawHttps(server) as connection:
            return connection.certificate

    own_certificate(tmp_path, "entropy.example.org")
    server = serve("--https-cert", tmp_path / "chain.pem", "--https-key", tmp_path / "key.pem")
    with server.https(ca=tmp_path / "root.pem", server_name="entropy.example.org") as client:
        assert client.fetch()
    before = shown()
    (tmp_path / "key.pem").write_text("half written")
    eventually(lambda: "Cannot use" in server.log)
    assert shown() == before
    renewed = own_certificate(tmp_path, "entropy.example.org")
    eventually(lambda: shown() == renewed)


@pytest.mark.parametrize("key", ["other/key.pem", "root.pem", "missing.pem"])
def test_an_unusable_certificate_stops_the_start(state, tmp_path, key):
    (tmp_path / "other").mkdir()
    own_certificate(tmp_path, "a")
    own_certificate(tmp_path / "other", "b")
    flags = ("--https-cert", tmp_path / "chain.pem", "--https-key", tmp_path / key)
    assert "for HTTPS" in fails("serve", "--state", state, *LOOPBACK, *flags)
