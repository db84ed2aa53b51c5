"""The status page, and HTTPS, in the system's Chromium."""

import contextlib
import os
import shutil
import subprocess
import time

import pytest
from entropy.helpers import Fifo
from playwright.sync_api import expect, sync_playwright
from support.commands import PATIENCE, succeeds
from support.joining import invite, join, rotate

from qeaas.client import Client
from qeaas.state.fleet import Fleet
from qeaas.state.keyring import Keyring
from qeaas.state.model import Activity

# It can look up no name, and so reaches nothing but the test's own server.
OFFLINE = (
    *("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--disable-gpu"),
)
MARKUP = "<img src=x onerror=alert(1)>&amp;"

expect.set_options(timeout=1000 * PATIENCE)


@contextlib.contextmanager
def chromium(**environment):
    """Give a page. A script's error, or a request that the page's own policy stops, fails it."""
    path = shutil.which("chromium")
    assert path, "chromium is not installed"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path, args=OFFLINE, env=os.environ | environment
        )
        page, messages = browser.new_page(), []
        page.set_default_timeout(1000 * PATIENCE)
        page.on("pageerror", lambda error: messages.append(str(error)))
        page.on("console", lambda message: messages.append(message.text))
        yield page
        browser.close()
    assert [text for text in messages if not text.startswith("Failed to load resource")] == []


@pytest.fixture
def page():
    with chromium() as opened:
        yield opened


def test_an_empty_page_says_what_to_do_and_then_follows_the_server(serve, page):
    server, requested = serve(), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(server.admin_url)
    expect(page.locator("#verdict")).to_contain_text("has no hardware source")
    expect(page.locator("#welcome")).to_contain_text(f"--state {server.state}")

    with Client(credentials=server.enroll(name=MARKUP), timeout=PATIENCE) as client:
        client.fetch(100)
    expect(page.locator("tbody td")).to_contain_text([MARKUP, "active", "127.0.0.1", "100 B"])
    expect(page.locator("#welcome")).to_be_hidden()
    expect(page.locator("#refills .bar")).to_have_count(1)
    assert page.locator("tbody img").count() == 0

    server.stop()
    expect(page.locator("#verdict")).to_contain_text("does not answer")
    assert all(url.startswith(server.admin_url) for url in requested)


def test_devices_are_found_sorted_and_paged_on_any_screen(serve, page, state, tmp_path):
    (names := tmp_path / "names").write_text("".join(f"unit-{n:03}\n" for n in range(60)))
    succeeds("enroll", "--list", names, "--state", state, "--host", "127.0.0.1")
    fleet, soon = Fleet(state), time.time() + 3600
    ids = [row.id for row in fleet.page(limit=None).rows]
    batch = {ids[n]: Activity(soon, f"2001:db8:aaaa:bbbb:cccc::{n}", n) for n in range(58)}
    batch[ids[7]].refused_at, batch[ids[7]].refusal = soon + 1, MARKUP
    fleet.record(batch)
    page.goto(serve("--silent-after", 0.1).admin_url)
    shown = page.locator("tbody bdi")

    page.click("#next")
    expect(page.locator("#pager")).to_contain_text("26 to 50 of 60")
    page.click("th >> text=Refills")
    expect(shown.first).to_have_text("unit-057")
    page.click("#shows >> text=Silent")
    expect(shown).to_have_text(["unit-058", "unit-059"])
    page.click("#shows >> text=Refused")
    expect(shown).to_have_text(["unit-007"])
    expect(page.locator("td.refusal")).to_contain_text(MARKUP)
    page.click("#shows >> text=All")
    page.fill("#search", "UNIT-04")
    expect(shown).to_have_count(10)
    page.reload()
    expect(shown).to_have_text([f"unit-04{n}" for n in reversed(range(10))])

    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_invitations_rotations_and_clones_are_shown(serve, page, state):
    invitation = invite(state, "--uses", 2, name=MARKUP)
    erased, again = join(state, invitation), join(state, invitation)
    rotate(state, again.name, again.identity)
    Keyring(state).clone_seen(again.identity, "192.0.2.9")
    succeeds("rotate", erased.name, "--state", state)
    page.goto(serve().admin_url)
    expect(page.locator("#shows [value=all]")).to_have_text("All 3")
    assert "1 not rotated, 1 likely clone, 1 invitation" in succeeds("status", "--state", state)
    for choice, name, texts in (
        ("Invitations", MARKUP, ("2 of 2 used", "used up")),
        ("Likely clone", again.name, ("likely clone", "192.0.2.9", f"before as {erased.name}")),
        ("Not yet rotated", erased.name, ("not yet rotated", f"again as {again.name}")),
    ):
        page.click(f"#shows >> text={choice}")
        expect(page.locator("tbody bdi")).to_have_text([name])
        for text in texts:
            expect(page.locator("tbody tr")).to_contain_text(text)
    assert page.locator("tbody img").count() == 0
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_a_source_is_plotted_and_its_failure_is_announced(serve, page, tmp_path):
    fifo = Fifo(tmp_path / "<b>qrng")
    try:
        server = serve("--source", fifo.spec, "--rate", 0)
        page.goto(server.admin_url)
        expect(page.locator("#verdict h2")).to_have_text("The entropy is quantum")
        expect(page.locator(".source h2")).to_have_text(fifo.spec)
        for plot in ("rate", "estimate"):
            expect(page.locator(f".{plot} .line")).to_have_count(1)
        fifo.produce = bytes
        with server.https(timeout=PATIENCE) as client:
            request = {"block_size": 1024, "block_count": 64}
            while client.request("POST", "/v1/entropy", request).status == 200:
                pass
        expect(page.locator("#verdict h2")).to_have_text("The entropy is not quantum right now")
        expect(page.locator(".health .bar.bad").first).to_be_attached()
        expect(page.locator("#refusals .totals")).to_contain_text("1 direct path unavailable")
    finally:
        fifo.unplug()


def test_it_connects_to_https_once_it_trusts_the_ecdsa_ca(server, tmp_path):
    (store := tmp_path / ".pki/nssdb").mkdir(parents=True)
    certutil = ("certutil", "-d", f"sql:{store}")
    subprocess.run([*certutil, "-N", "--empty-password"], check=True)
    trust = ("-A", "-t", "C,,", "-n", "qeaas", "-i", server.state / "ca-ecdsa.pem")
    subprocess.run([*certutil, *trust], check=True)
    with chromium(HOME=str(tmp_path)) as page:
        page.set_extra_http_headers({"X-API-KEY": server.token})
        assert page.goto(f"{server.https_url}/health").json()["status"] == "ok"
