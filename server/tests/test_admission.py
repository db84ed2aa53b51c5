"""Who gets through the DTLS handshake, and what the others are told."""

import dataclasses
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from support.commands import enroll, succeeds
from support.device import Device, unusual_context
from support.registries import ON_BOTH

from qeaas.credentials import GROUPS
from qeaas.service.attempts import Attempt, NotAdmitted
from qeaas.state import pki
from qeaas.tls import binding
from qeaas.tls.causes import TlsError

MUTUAL = ("--mode", "mutual")
MODES = [(), MUTUAL, (*MUTUAL, "--key-type", "ecdsa"), ("--mode", "certificate")]


def refused(rig, credentials, alert, **options):
    with pytest.raises(TlsError, match=alert):
        rig.connect(credentials, **options)
    return not rig.table.open()


def presenting(credentials, identity):
    return dataclasses.replace(
        credentials,
        cert=identity.certificate.public_bytes(Encoding.DER),
        certkey=pki.export_key(identity.key, Encoding.DER),
    )


@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize("mode", MODES)
def test_every_mode_works_with_every_group(make_rig, mode, group):
    rig = make_rig(allow_anonymous="certificate" in mode)
    device = rig.connect(rig.enroll(*mode, "--group", group))
    assert device.channel.connection.get_group_name() == group.replace("-", "")
    assert rig.serves(device)


def test_an_ml_dsa_65_authority_serves(make_rig):
    rig = make_rig(ca_algorithm="ml-dsa-65")
    assert rig.state.ca.algorithm == "ml-dsa-65"
    assert rig.serves(rig.connect(rig.enroll(*MUTUAL)))


def test_a_wrong_key_is_refused(rig, caplog):
    credentials = dataclasses.replace(rig.enroll(name="boiler"), key=bytes(32))
    assert refused(rig, credentials, "decrypt error")
    assert "'boiler' at 127.0.0.1:1000 over coaps: its key is wrong" in caplog.text


@pytest.mark.parametrize("mtu", [1400, 500])
def test_an_unknown_identity_is_never_anonymous(make_rig, caplog, mtu):
    """The device would accept a certificate, and at the small MTU its hello comes in pieces."""
    rig = make_rig(allow_anonymous=True)
    stranger = unusual_context(dataclasses.replace(rig.enroll(), id="Stranger"))
    assert refused(rig, stranger, "unknown psk identity", mtu=mtu)
    assert "key identity 'Stranger' is not enrolled" in caplog.text


@pytest.mark.parametrize("key", [bytes(32), b"\xff" * 32])
def test_an_unknown_identity_has_no_guessable_key(rig, key):
    attempt = Attempt("coaps", ("::1", 1))
    keys = {rig.gate.claim_key(attempt, b"Stranger") for _ in range(2)}
    assert len(keys - {key}) == 2


def test_a_key_that_is_offered_and_not_used_is_refused(make_rig):
    """Were the handshake to go on by certificate, the name alone must not admit the device."""
    rig = make_rig(allow_anonymous=True)
    rig.connect(rig.enroll("--mode", "certificate"))
    attempt = Attempt("coaps", ("::1", 1))
    rig.gate.claim_key(attempt, rig.enroll().id.encode())
    with pytest.raises(NotAdmitted, match="did not use it"):
        rig.gate.admit(attempt, rig.table.open()[0].channel.connection)


@pytest.mark.parametrize(
    ("settings", "result"), [({}, "classical"), ({"allow_classical": True}, "anonymous")]
)
def test_a_finished_handshake_is_checked_again(make_rig, settings, result):
    lax = make_rig(allow_anonymous=True, allow_classical=True)
    lax.connect(unusual_context(groups="X25519"))
    (peer,) = lax.table.open()
    with pytest.raises(NotAdmitted) as denied:
        make_rig(**settings).gate.admit(peer.attempt, peer.channel.connection)
    assert denied.value.result == result


def test_anonymous_devices_are_refused_by_default(rig, caplog):
    assert refused(rig, rig.enroll("--mode", "certificate"), "certificate required")
    assert "--allow-anonymous" in caplog.text


@pytest.mark.parametrize("group", ["X25519", "P-256"])
def test_classical_key_exchange_needs_its_flag(make_rig, caplog, group):
    rig = make_rig()
    context = unusual_context(rig.enroll(), groups=group)
    assert refused(rig, context, "handshake failure")
    assert "--allow-classical" in caplog.text
    rig = make_rig(allow_classical=True)
    assert rig.serves(rig.connect(context))


def test_ml_kem_is_preferred_even_when_classical_is_allowed(make_rig):
    rig = make_rig(allow_classical=True)
    device = rig.connect(unusual_context(rig.enroll(), groups="X25519:MLKEM512"))
    assert device.channel.connection.get_group_name() == "MLKEM512"


@pytest.mark.parametrize(
    ("mode", "alert"), [((), "unknown psk identity"), (MUTUAL, "certificate revoked")]
)
@ON_BOTH
def test_a_revoked_device_is_refused_and_disconnected(make_rig, caplog, mode, alert):
    rig = make_rig(allow_anonymous=True)
    credentials = rig.enroll(*mode, name="stolen")
    device, bystander = rig.connect(credentials), rig.connect(rig.enroll(), ("::1", 2))
    succeeds("revoke", "stolen", "--state", rig.folder)
    assert rig.state.registry.changed()
    rig.server.close_revoked()
    device.take(rig.send([]))
    assert device.channel.closed
    assert rig.serves(bystander, ("::1", 2))
    with pytest.raises(TlsError, match=alert):
        rig.connect(credentials)
    assert "'stolen' is revoked" in caplog.text


@ON_BOTH
def test_a_device_revoked_in_mid_handshake_is_not_admitted(rig):
    device = Device(rig.enroll(name="late"))
    finished = device.take(rig.send(device.output()))
    succeeds("revoke", "late", "--state", rig.folder)
    rig.server.close_revoked()
    device.take(rig.send(finished))
    assert device.channel.closed
    assert not rig.table.open()


@ON_BOTH
def test_a_replaced_device_loses_its_old_credentials(rig):
    old = rig.enroll(name="board")
    new = rig.enroll("--force", name="board")
    assert refused(rig, old, "unknown psk identity")
    assert rig.serves(rig.connect(new))


def test_a_certificate_from_another_server_is_refused(rig, tmp_path):
    ours, theirs = rig.enroll(*MUTUAL), enroll(tmp_path / "other", *MUTUAL)
    assert refused(rig, dataclasses.replace(theirs, ca=ours.ca), "unknown ca")


def test_a_valid_certificate_must_also_be_enrolled(rig):
    stray = presenting(rig.enroll(*MUTUAL), pki.issue_device(rig.state.ca, "ecdsa"))
    assert refused(rig, stray, "certificate revoked")


def test_a_device_cannot_pose_as_the_server(rig):
    credentials = rig.enroll("--mode", "certificate")
    stolen = pki.issue_device(rig.state.ca, "ml-dsa-44")
    rig.contexts.coaps.use_certificate(stolen.certificate)
    binding.use_private_key(rig.contexts.coaps, pki.export_key(stolen.key, Encoding.DER))
    assert refused(rig, credentials, "certificate verify failed")
    usage = stolen.certificate.extensions.get_extension_for_oid(x509.ExtendedKeyUsage.oid)
    assert list(usage.value) == [x509.ExtendedKeyUsageOID.CLIENT_AUTH]


@pytest.mark.parametrize("mode", ["key", "kem"])
def test_a_client_with_a_key_refuses_a_server_that_shows_a_certificate(make_rig, monkeypatch, mode):
    rig = make_rig(allow_anonymous=True)
    binding.serve_keys(rig.contexts.coaps, lambda *_: b"")
    monkeypatch.setattr("qeaas.tls.hello._offer", lambda *_: (None, True))
    assert refused(rig, rig.enroll("--mode", mode), "certificate verify failed")


def test_a_hello_with_no_usable_share_then_one_in_fragments_succeeds(make_rig):
    """The published Zephyr client's handshake has this shape."""
    rig = make_rig(allow_anonymous=True)
    assert rig.serves(rig.connect(unusual_context(groups="X25519:MLKEM512"), mtu=600))


@ON_BOTH
def test_a_key_cannot_be_claimed_by_another_kind_of_identity(rig):
    identity = rig.enroll().id
    assert rig.state.registry.find("key", identity)
    assert rig.state.registry.find("token", identity) is None


def test_a_lost_refusal_is_repeated(rig):
    device = Device(rig.enroll("--mode", "certificate"))
    finished = device.take(rig.flight(device)[1])
    assert rig.send(finished)
    with pytest.raises(TlsError, match="certificate required"):
        device.take(rig.send(finished))


def test_the_log_keeps_a_peers_text_as_text(rig, caplog):
    context = unusual_context()
    context.set_tls13_ciphersuites(b"TLS_AES_128_GCM_SHA256")
    binding.offer_key(context, "\n\x1b[2J%s\u2028", bytes(32))
    assert refused(rig, context, "unknown psk identity")
    (message,) = caplog.messages
    assert message.isascii() and message.isprintable()


@pytest.mark.parametrize("days", [31, 400, -3])
def test_certificates_renew_as_the_clock_moves(rig, days):
    credentials = rig.enroll(*MUTUAL)
    kept = rig.connect(credentials)
    before = rig.contexts.coaps, rig.contexts.https
    rig.contexts.renew_if_due(datetime.now(UTC) + timedelta(days=29))
    assert (rig.contexts.coaps, rig.contexts.https) == before

    then = datetime.now(UTC) + timedelta(days=days)
    rig.contexts.renew_if_due(then)
    assert rig.contexts.https is not before[1]
    device = Device(unusual_context())
    device.take(rig.flight(device, ("::1", 2))[1])
    shown = device.channel.connection.get_peer_certificate(as_cryptography=True)
    assert shown.not_valid_before_utc < then < shown.not_valid_after_utc - timedelta(days=89)
    assert rig.serves(kept)


def test_an_openssl_without_ml_kem_is_named():
    with pytest.raises(binding.UnsupportedOpenSSL, match=r"lacks ML-KEM.*--only-binary"):
        binding.new_context(datagram=True, groups="NOSUCHKEM", signatures="mldsa44")
