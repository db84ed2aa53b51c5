"""What a shared registry reads: the database's URL, and keys that others may have altered."""

from urllib.parse import quote

import pytest
from hypothesis import strategies as st
from support.fuzzing import damage, damaged, fuzz

from qeaas.state import pki
from qeaas.state.model import StateError
from qeaas.state.postgres.sealing import Sealer
from qeaas.state.postgres.url import Url
from qeaas.state.store import BrokenSeal, Holder

MARKS = st.lists(st.sampled_from([*"@/?:&=%#[], '\\\u00e9", "%40", "7"]), max_size=3).map("".join)
FORMS = [
    "postgresql://me:{}@db.example/fleet",
    "postgres://me:{}@[::1]:5432/fleet?sslmode=require",
    "postgresql://me:{}@db.example",
    "postgresql://db.example/fleet?user=me&password={}",
    "postgresql://me@db.example?sslpassword={}&dbname=fleet",
]
KEY = pki.generate_key("ml-dsa-44")
SEALER = Sealer(pki.Identity(pki.self_sign(KEY), KEY))
HOLDERS = st.builds(Holder, *[st.text("ab", max_size=2)] * 4)


@fuzz(st.sampled_from(FORMS), MARKS, MARKS, MARKS, examples=200)
def test_no_part_of_a_password_is_repeated_or_stored(form, before, between, after):
    """Nothing connects. A password is tried as it should be written, and as people paste it."""
    password = f"{before}Hush{between}Hush{after}"
    escaped = Url(form.format(quote(password, safe="")))
    assert password in escaped.options.values()
    try:
        pasted = Url(form.format(password))
    except StateError as error:
        assert "Hush" not in str(error)
        pasted = escaped
    for url in (escaped, pasted):
        assert "Hush" not in url.name + url.without_secrets
        assert Url(url.without_secrets).name == url.name


@fuzz(st.none() | st.binary(min_size=32, max_size=32), HOLDERS, HOLDERS, damage(st.binary()))
def test_a_sealed_key_opens_only_unchanged_and_in_its_own_row(key, holder, other, edits):
    sealed = SEALER.seal(key, holder)
    assert SEALER.unseal(sealed, holder) == key
    for stored, row in {(damaged(sealed, edits), holder), (sealed, other)} - {(sealed, holder)}:
        with pytest.raises(BrokenSeal):
            SEALER.unseal(stored, row)
