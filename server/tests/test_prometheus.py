"""The metrics and the files in extras/deploy, against the system's Prometheus."""

import contextlib
import json
import re
import shutil
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from entropy.helpers import Fifo
from support.commands import REPOSITORY, Server, eventually
from test_admin import get

DEPLOY = REPOSITORY / "extras/deploy"


@pytest.fixture(scope="module")
def hardware(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scraped")
    fifo = Fifo(folder / "qrng")
    try:
        with Server(folder / "state", "--source", fifo.spec) as server:
            server.enroll()
            eventually(
                lambda: b"qeaas_source_entropy_ratio{" in get(server.admin_url, "/metrics")[2]
            )
            yield server
    finally:
        fifo.unplug()


def promtool(*arguments, given=b""):
    result = subprocess.run(["promtool", *arguments], input=given, capture_output=True, check=False)
    return result.returncode, (result.stdout + result.stderr).decode()


def test_the_configuration_and_its_rules_are_valid():
    status, output = promtool("check", "config", DEPLOY / "prometheus.yml")
    assert status == 0 and "6 rules found" in output, output


def test_each_alert_fires_when_it_should_and_only_then():
    status, output = promtool("test", "rules", Path(__file__).with_name("alert-cases.yml"))
    assert status == 0, output


def test_only_the_name_from_the_first_release_breaks_the_conventions(hardware):
    _, output = promtool("check", "metrics", given=get(hardware.admin_url, "/metrics")[2])
    assert [line.split()[0] for line in output.splitlines()] == ["qeaas_source_entropy_bits"]


def test_a_stock_prometheus_scrapes_all_that_the_rules_use(hardware, tmp_path):
    def scraped():
        with contextlib.suppress(OSError, ValueError):
            reply = get(f"http://{address}", "/api/v1/label/__name__/values")
            return set(json.loads(reply[2])["data"])
        return set()

    rules = Path(shutil.copy(DEPLOY / "qeaas-alerts.yml", tmp_path)).read_text()
    text = (DEPLOY / "prometheus.yml").read_text().replace("15s", "1s")
    config = tmp_path / "prometheus.yml"
    config.write_text(text.replace("127.0.0.1:8433", urlsplit(hardware.admin_url).netloc))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    flags = [f"--web.listen-address={address}", f"--storage.tsdb.path={tmp_path / 'data'}"]
    with subprocess.Popen(["prometheus", f"--config.file={config}", *flags]) as prometheus:
        try:
            eventually(lambda: scraped() >= set(re.findall(r"qeaas_\w+", rules)))
        finally:
            prometheus.kill()
