import shutil
import tempfile
from pathlib import Path

import pytest

from qeaas.entropy import conditioner, discovery, feeds, pace, reader
from qeaas.entropy.sources import specs, upstream_link

from .helpers import LABEL, FakeQuantis, Fifo, compile_library


@pytest.fixture(autouse=True)
def simulated_host(monkeypatch, tmp_path):
    """Short pauses, long deadlines, no real hardware, and a plain file as the kernel's pool."""
    monkeypatch.setattr(reader, "RETRY_SECONDS", 0.02)
    monkeypatch.setattr(reader, "IDLE_SECONDS", 0.02)
    monkeypatch.setattr(pace, "STALL_SECONDS", 60)
    monkeypatch.setattr(discovery, "SCAN_SECONDS", 0.02)
    monkeypatch.setattr(feeds, "FEED_SECONDS", 0.02)
    monkeypatch.setattr("qeaas.entropy.supply.WAIT_SECONDS", 60)
    monkeypatch.setattr("qeaas.entropy.relay._ANSWER_SECONDS", 60)
    monkeypatch.setattr(upstream_link, "BACK_OFF", (0.001,) * 5)
    monkeypatch.setattr(specs, "_DEVICES", tmp_path)
    monkeypatch.setattr(specs, "_USB_DEVICES", tmp_path)
    monkeypatch.setattr("qeaas.entropy.quantis._LIBRARY_NAMES", ("libQuantis-absent.so",))
    monkeypatch.setattr("qeaas.kernel._KERNEL_POOL", tmp_path / "kernel-pool")
    (tmp_path / "kernel-pool").touch()


@pytest.fixture
def known_label(monkeypatch):
    """Lets `conditioned` work out the direct bytes."""
    monkeypatch.setattr(conditioner, "new_label", lambda: LABEL)


@pytest.fixture
def never_idle(monkeypatch):
    """No bytes are read, or pushed out of the buffer, while nobody draws."""
    monkeypatch.setattr(reader, "IDLE_SECONDS", 600)
    monkeypatch.setattr(feeds, "FEED_SECONDS", 600)


@pytest.fixture(scope="session")
def built_quantis(tmp_path_factory):
    return compile_library("fake_quantis.c", tmp_path_factory.mktemp("quantis"))


@pytest.fixture
def quantis(built_quantis, tmp_path):
    fake = FakeQuantis(Path(shutil.copy(built_quantis, tmp_path / "libQuantis.so")))
    yield fake
    fake.set(stalled_type=0, stalled_open=0)


@pytest.fixture
def fifo(tmp_path):
    source = Fifo(tmp_path / "qrng")
    yield source
    source.unplug()


@pytest.fixture
def socket_path():
    """Not under tmp_path, which can be longer than a socket's path may be."""
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory) / "entropy.sock"
