"""Checks that stand behind another one, which a client alone therefore never reaches."""

import pytest
from support.rig import HERE

from qeaas.service.attempts import Attempt, KeyEnded
from qeaas.tls.kem import ClientKem


def test_a_second_kem_hello_with_another_ciphertext_gets_neither_key(rig):
    client = ClientKem(rig.enroll("--mode", "kem").kem)
    first, second, attempt = client.offer(), client.offer(), Attempt("coaps", HERE)
    assert rig.gate.decapsulate(attempt, first.identity) == first.key
    assert rig.gate.decapsulate(attempt, second.identity) not in (first.key, second.key)
    assert rig.gate.decapsulate(attempt, first.identity) == first.key


def test_an_ended_key_that_reaches_finished_is_not_taken_for_anonymous(make_rig):
    rig = make_rig(allow_anonymous=True)
    rig.connect(rig.enroll())
    (peer,) = rig.table.open()
    attempt = peer.attempt
    attempt.former, attempt.caller = attempt.caller.device, None
    with pytest.raises(KeyEnded):
        rig.gate.admit(attempt, peer.channel.connection)
