"""`qrng-api:URL`, against a real `qeaas serve` and against a scripted appliance."""

import base64
import http.server
import json
import os
import ssl
import subprocess
import threading
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from qeaas.cli.main import main
from qeaas.entropy import SourceError, SourceSettings, Unavailable
from qeaas.entropy.sources import upstream, upstream_link
from qeaas.entropy.sources.specs import sources_for
from qeaas.state import pki

from .helpers import healthy_supply, refusal, run_async, until, until_state


def as_upstream(server):
    return f"qrng-api:{server.https_url}", {
        "upstream_token": server.token,
        "upstream_ca": server.ca,
    }


class Appliance(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.answer(200, {"entropy": self.server.offer} if self.path.startswith("/q/v1/") else [])

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        blocks = [self.server.produce(request["block_size"]) for _ in range(request["block_count"])]
        sound = 200, {"entropy": [base64.b64encode(block).decode() for block in blocks]}
        self.answer(*(self.server.reply or sound))

    def answer(self, status, content, retry_after=None):
        self.server.answers += 1
        if any(self.headers[name] != value for name, value in self.server.wanted.items()):
            status, content = 401, {}
        elif fault := self.server.fault(self.server.answers):
            if fault == "hang up":
                self.close_connection = True
                return
            status, content = fault, {}
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def appliance(tmp_path):
    """A vendor's box: classical TLS, a path prefix, and its own limits and names."""
    key = pki.generate_key("ecdsa")
    ca = pki.Identity(pki.self_sign(key), key)
    leaf = pki.issue_server(ca, ["127.0.0.1"], datetime.now(UTC))
    (tmp_path / "ca.pem").write_bytes(ca.certificate.public_bytes(Encoding.PEM))
    chain = leaf.certificate.public_bytes(Encoding.PEM) + pki.export_key(leaf.key, Encoding.PEM)
    (tmp_path / "leaf.pem").write_bytes(chain)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "leaf.pem")
    context.set_ecdh_curve("prime256v1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Appliance) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.offer = {"min_block_size": 64, "max_block_size": 2048, "max_block_count": 4}
        server.offer["entropy_types"] = ["processed", "raw"]
        server.requests, server.reply, server.produce = [], None, os.urandom
        server.context, server.answers, server.wanted = context, 0, {}
        server.fault = lambda number: None
        server.spec = f"qrng-api:https://127.0.0.1:{server.server_port}/q/v1/"
        server.settings = {"upstream_ca": tmp_path / "ca.pem", "allow_classical": True}
        server.settings["upstream_type"] = "processed"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def source(appliance):
    (source,) = sources_for(appliance.spec, SourceSettings(**appliance.settings))
    yield source
    source.close()


def draw(appliance, **settings):
    (source,) = sources_for(appliance.spec, SourceSettings(**appliance.settings | settings))
    with closing(source):
        source.open()
        return source.read(100)


@run_async
async def test_a_server_shares_its_hardware_and_its_quarantine(fifo, serve):
    spec, settings = as_upstream(serve("--source", fifo.spec, "--rate", 0))
    assert "401" in await refusal(spec, **{**settings, "upstream_token": "wrong"})
    assert "does not verify" in await refusal(spec, **{**settings, "upstream_ca": None})
    async with healthy_supply(spec, **settings) as supply:
        assert "'direct'" in supply.health().sources[0].detail
        assert len(await supply.direct(32)) == 32
        fifo.produce = bytes
        assert "503" in (await until_state(supply, "quarantined")).detail
        with pytest.raises(Unavailable):
            await supply.direct(32)
        fifo.produce = os.urandom
        await until_state(supply, "healthy")


@run_async
async def test_a_server_without_hardware_is_refused(server):
    spec, settings = as_upstream(server)
    assert "only mixed bytes" in await refusal(spec, **settings)


@run_async
async def test_an_appliance_is_health_tested_and_read_sparingly_when_idle(appliance):
    async with healthy_supply(appliance.spec, **appliance.settings) as supply:
        assert appliance.requests[0] == {
            "block_size": 2048,
            "block_count": 4,
            "entropy_type": "processed",
        }
        await until(lambda: appliance.requests[-1]["block_size"] == 64)
        appliance.produce = bytes
        with pytest.raises(Unavailable):
            for _ in range(20):
                await supply.direct(65536)
        assert "repetition" in supply.health().sources[0].detail


@run_async
async def test_a_rate_limit_pauses_reading_without_a_quarantine(appliance):
    async with healthy_supply(appliance.spec, **appliance.settings) as supply:
        appliance.reply = (429, {}, 1)
        asked = len(appliance.requests)
        await until(lambda: len(appliance.requests) >= asked + 2)
        assert supply.health().sources[0].failures == 0
        assert len(await supply.direct(32)) == 32


@run_async
async def test_an_upstream_that_only_asks_to_wait_is_quarantined(appliance, monkeypatch):
    monkeypatch.setattr(upstream_link, "PATIENCE_SECONDS", 0.5)
    async with healthy_supply(appliance.spec, **appliance.settings) as supply:
        appliance.reply = (429, {}, 1)
        assert "check its rate limit" in (await until_state(supply, "quarantined")).detail
        appliance.reply = None
        await until_state(supply, "healthy")


def test_pauses_count_only_in_a_row(appliance, source, monkeypatch):
    source.open()
    for hour in (1, 2):
        monkeypatch.setattr(
            upstream_link, "time", SimpleNamespace(monotonic=lambda h=hour: h * 3600)
        )
        appliance.reply = (429, {}, 1)
        with pytest.raises(Unavailable):
            source.read(100)
        appliance.reply = None
        assert source.read(100)


def test_check_waits_out_a_rate_limit(appliance, capsys):
    appliance.reply = (429, {}, 1)
    threading.Timer(0.2, setattr, [appliance, "reply", None]).start()
    ca = str(appliance.settings["upstream_ca"])
    flags = ["--upstream-ca", ca, "--allow-classical", "--upstream-type", "raw"]
    assert main(["check", appliance.spec, *flags]) == 0
    assert "PASS" in capsys.readouterr().out


@run_async
async def test_an_appliance_is_verified_and_post_quantum_unless_allowed(appliance):
    spec, settings = appliance.spec, appliance.settings
    assert "share no key exchange" in await refusal(spec, **{**settings, "allow_classical": False})
    assert "another name" in await refusal(spec.replace("127.0.0.1", "localhost"), **settings)
    assert "check the URL" in await refusal(spec.replace("/q/", "/other/"), **settings)


@pytest.mark.parametrize("url", ["", "http://127.0.0.1", "https://user:secret@127.0.0.1"])
@run_async
async def test_a_url_that_is_not_plain_https_is_refused(url):
    message = await refusal(f"qrng-api:{url}")
    assert "https:// URL" in message
    assert "secret" not in message


@pytest.mark.parametrize(
    ("types", "chosen"), [(["mixed", "direct"], "direct"), (["Mixed", "raw"], "raw"), ([], None)]
)
def test_mixed_bytes_are_never_asked_for(appliance, types, chosen):
    appliance.offer["entropy_types"] = types
    assert len(draw(appliance, upstream_type=None)) == 100
    assert appliance.requests[0].get("entropy_type") == chosen


@pytest.mark.parametrize(
    ("types", "named", "text"),
    [
        (["prng", "quantum"], None, "'prng', 'quantum'; name the one .* --upstream-type"),
        (["processed", "raw"], None, "--upstream-type"),
        (["mixed", "DRBG"], None, "--upstream-type"),
        (["prng", "quantum"], "qrng", "no entropy type 'qrng'; .* 'prng', 'quantum'"),
        (["direct", "mixed"], "mixed", "only mixed bytes"),
    ],
)
def test_a_type_is_not_guessed(appliance, types, named, text):
    appliance.offer["entropy_types"] = types
    with pytest.raises(SourceError, match=text):
        draw(appliance, upstream_type=named)
    assert not appliance.requests


@pytest.mark.parametrize("fault", [500, 502, 503, "hang up"])
@run_async
async def test_an_upstream_that_often_fails_is_tried_again(appliance, fault):
    appliance.fault = lambda number: number % 7 in (1, 2) and fault
    async with healthy_supply(appliance.spec, **appliance.settings) as supply:
        assert len(await supply.direct(65536)) == 65536
        assert supply.health().sources[0].failures == 0


def test_each_further_try_waits_longer_and_there_is_a_last(appliance, source, monkeypatch):
    waits = []
    monkeypatch.undo()
    monkeypatch.setattr(upstream_link, "time", SimpleNamespace(sleep=waits.append))
    appliance.fault = lambda number: 500
    with pytest.raises(SourceError, match="500"):
        source.open()
    assert (waits, appliance.answers) == ([0.1, 0.2, 0.4, 0.8, 1.6], 6)


def test_a_slow_upstream_is_asked_for_more_at_once(appliance, source, monkeypatch):
    monkeypatch.setattr(upstream, "_FAR_SECONDS", 0)
    appliance.offer["max_block_count"] = 64
    source.open()
    assert [len(source.read(1 << 20)) for _ in range(2)] == [16384, 65536]


@pytest.mark.parametrize("wanted", [{"X-API-KEY": "secret"}, {"Authorization": "Bearer secret"}])
def test_the_token_goes_in_the_header_that_the_upstream_wants(appliance, wanted):
    appliance.wanted = wanted
    assert draw(appliance, upstream_token="secret")
    assert appliance.answers == 2 + ("X-API-KEY" in wanted)
    with pytest.raises(SourceError, match=r"401.*--upstream-token-file"):
        draw(appliance, upstream_token="wrong")


def test_tls_1_2_needs_its_flag_which_the_error_names(appliance, capsys):
    appliance.context.maximum_version = ssl.TLSVersion.TLSv1_2
    with pytest.raises(SourceError, match=r"TLS 1\.2, give --upstream-allow-classical"):
        draw(appliance, allow_classical=False)
    flags = ["--upstream-ca", str(appliance.settings["upstream_ca"]), "--upstream-type", "raw"]
    assert main(["check", appliance.spec, *flags, "--upstream-allow-classical"]) == 0


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_client_certificate_is_shown_and_its_lack_explained(appliance, tmp_path, version):
    def make(name):
        cert, key = tmp_path / f"{name}.pem", tmp_path / f"{name}.key"
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
        subprocess.run([*command, "-subj", f"/CN={name}", "-out", cert, "-keyout", key], check=True)
        (both := tmp_path / name).write_bytes(key.read_bytes() + cert.read_bytes())
        return cert, key, both

    (cert, key, both), (*_, stranger) = make("ours"), make("stranger")
    appliance.context.maximum_version = version
    appliance.context.verify_mode = ssl.CERT_REQUIRED
    appliance.context.load_verify_locations(cert)
    assert draw(appliance, upstream_cert=cert, upstream_key=key)
    assert draw(appliance, upstream_cert=both)
    for settings, text in (
        ({}, "client certificate.*--upstream-cert"),
        ({"upstream_cert": stranger}, "does not accept the certificate"),
        ({"upstream_cert": cert}, "its PEM key"),
        ({"upstream_cert": stranger, "upstream_key": key}, "its PEM key"),
        ({"upstream_cert": tmp_path / "absent"}, "Cannot read .*absent"),
        ({"upstream_key": key}, "needs its certificate"),
    ):
        with pytest.raises(SourceError, match=text):
            draw(appliance, **settings)


@pytest.mark.parametrize(
    "fault",
    [
        {"entropy_types": "mixed"},
        {"entropy_types": [1]},
        {"max_block_size": 1},
        {"max_block_size": None},
        {"min_block_count": 1e999},
    ],
)
def test_strange_capabilities_are_refused(appliance, source, fault):
    appliance.offer.update(fault)
    with pytest.raises(SourceError, match="does not follow"):
        source.open()


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ((200, {"entropy": ["AAAA"]}), "did not send"),
        ((200, {"entropy": []}), "did not send"),
        ((200, {"entropy": ["not base64!"]}), "does not follow"),
        ((200, {"entropy": [7]}), "does not follow"),
        ((200, []), "does not follow"),
        ((503, {"detail": "line\nbreak"}), r"503: 'line\\nbreak'"),
        ((302, {}), "302"),
    ],
)
def test_a_bad_reply_gives_no_bytes(appliance, source, reply, text):
    source.open()
    appliance.reply = reply
    with pytest.raises(SourceError, match=text):
        source.read(100)
