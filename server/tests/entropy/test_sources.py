"""Naming, finding and opening sources."""

import asyncio
import errno
import fcntl
import logging
import os
import select
import struct
import termios
import time
import tty
from pathlib import Path

import pytest

from qeaas.entropy import SourceError, SourceSettings, Unavailable, open_supply
from qeaas.entropy.sources.device import DeviceSource
from qeaas.entropy.sources.specs import sources_for

from .helpers import NO_HARDWARE, healthy_supply, refusal, run_async, until, until_state

FITTED, WORKING, MODE = 0x80047102, 0x80047108, 0x8004710F


@pytest.fixture
def card(tmp_path, monkeypatch):
    """A terminal, being a character device, stands in for /dev/qrandom0."""
    master, slave = os.openpty()
    tty.setraw(slave)
    os.write(master, b"raw bytes")
    (tmp_path / "qrandom0").symlink_to(os.ttyname(slave))
    registers = {FITTED: 0b11, WORKING: 0b11, MODE: 0}

    def ioctl(fd, request, argument):
        if request not in registers:
            raise OSError(errno.ENOTTY, "Inappropriate ioctl for device")
        return struct.pack("I", registers[request])

    monkeypatch.setattr(fcntl, "ioctl", ioctl)
    source = DeviceSource(tmp_path / "qrandom0")
    yield source, registers
    source.close()
    os.close(master)
    os.close(slave)


@pytest.mark.parametrize("spec", ["", "usb", "quantis:usb", "quantis:usb:-1", "device:", "os:1"])
@run_async
async def test_a_bad_spec_lists_the_good_ones(spec):
    assert "quantis:usb:N, quantis:pci:N, device:PATH" in await refusal(spec)


@run_async
async def test_a_bad_claim_is_refused_even_without_hardware():
    assert "--min-entropy" in await refusal("os", min_entropy=9)


@pytest.mark.parametrize("name", ["random", "urandom"])
@run_async
async def test_the_kernels_devices_are_refused_under_any_name(tmp_path, name):
    (tmp_path / "hwrng").symlink_to(f"/dev/{name}")
    for path in (f"/dev/{name}", tmp_path / "hwrng"):
        assert "kernel's own random device" in await refusal(f"device:{path}")


@run_async
async def test_files_and_folders_are_refused(tmp_path):
    (tmp_path / "capture").write_bytes(os.urandom(300_000))
    assert "regular file" in await refusal(f"device:{tmp_path}/capture")
    assert "not a character device" in await refusal(f"device:{tmp_path}")


@run_async
async def test_a_missing_device_stops_start_up_even_behind_a_good_one(fifo, tmp_path):
    message = await refusal(fifo.spec, f"device:{tmp_path}/absent")
    assert message.startswith(f"device:{tmp_path}/absent: cannot open it: No such file")
    assert "driver" in message


def test_a_forbidden_device_names_the_rule_and_the_group(monkeypatch):
    def forbidden(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(SourceError, match=r"udev rule.*group"):
        patch.setattr(os, "open", forbidden)
        DeviceSource(Path("qrandom0")).open()


def test_a_character_device_is_read():
    source = DeviceSource(Path("/dev/zero"))
    assert source.open() == "a character device"
    assert source.read(100) == bytes(100)
    source.close()


def test_a_fifos_writer_keeps_its_reader_across_a_reopening(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    source = DeviceSource(tmp_path / "fifo")
    source.open()
    assert source.read(10) == b""
    with (tmp_path / "fifo").open("wb", buffering=0) as writer:
        writer.write(b"abc")
        source.open()
        assert source.read(10) == b"abc"
    source.close()


@pytest.mark.parametrize("has_modes", [True, False])
def test_a_sound_card_is_read(card, has_modes):
    source, registers = card
    if not has_modes:
        del registers[MODE]
    assert source.open() == "Quantis PCIe, working sensors: 2"
    assert source.read(100) == b"raw bytes"
    assert "post-processed" in source.tested


@pytest.mark.parametrize(
    ("fault", "text"),
    [({WORKING: 0b01}, "sensor has failed"), ({WORKING: 0}, "sensor"), ({MODE: 1}, "sample mode")],
)
def test_a_cards_fault_fails_the_read_and_the_next_opening(card, fault, text):
    source, registers = card
    source.open()
    registers.update(fault)
    for step in (lambda: source.read(100), source.open):
        with pytest.raises(SourceError, match=text):
            step()


def test_sample_mode_is_accepted_with_the_operators_claim(card):
    card[1][MODE] = 1
    (source,) = sources_for(card[0].name, SourceSettings(min_entropy=2))
    assert source.open().startswith("Quantis PCIe")
    assert source.tested == "the card's raw samples"
    source.close()


@pytest.mark.parametrize(
    ("spec", "setting", "claim"),
    [("quantis:usb:0", None, 5), ("quantis:pci:0", None, 7), ("quantis:usb:0", 6.5, 6.5)],
)
@run_async
async def test_each_model_has_its_claim(quantis, spec, setting, claim):
    async with healthy_supply(spec, quantis_library=quantis.path, min_entropy=setting) as supply:
        (source,) = supply.health().sources
        assert (source.name, source.claimed_entropy) == (spec, claim)
        assert len(await supply.direct(1024)) == 1024


@pytest.mark.parametrize(
    ("spec", "fault", "words"),
    [
        ("quantis:usb:0", {"open_error": -107}, ["input/output", "udev rule", "plugdev"]),
        ("quantis:pci:1", {}, ["found 1", "driver"]),
        ("quantis:usb:0", {"output": NO_HARDWARE}, ["no-hardware library"]),
    ],
)
@run_async
async def test_a_named_quantis_stops_start_up_with_cause_and_cure(quantis, spec, fault, words):
    quantis.set(**fault)
    message = await refusal(spec, quantis_library=quantis.path)
    assert all(word in message for word in [spec, *words])


@run_async
async def test_an_opening_that_hangs_stops_start_up(quantis, monkeypatch):
    monkeypatch.setattr("qeaas.entropy.supply.OPEN_SECONDS", 0.05)
    quantis.set(stalled_open=1)
    assert "does not answer" in await refusal("quantis:pci:0", quantis_library=quantis.path)


@run_async
async def test_auto_says_what_it_found_and_opens_nothing_twice(quantis, caplog):
    caplog.set_level(logging.INFO)
    async with healthy_supply("auto", "quantis:usb:0", quantis_library=quantis.path) as supply:
        assert [s.name for s in supply.health().sources] == ["quantis:pci:0", "quantis:usb:0"]
    assert "found quantis:usb:0: Quantis USB, serial number 'U-0'" in caplog.text


def test_auto_takes_a_card_by_its_device_file(card, quantis):
    found = sources_for("auto", SourceSettings(quantis_library=quantis.path))
    assert [source.name for source in found] == [card[0].name, "quantis:usb:0"]


@run_async
async def test_auto_passes_over_the_no_hardware_library(quantis, caplog):
    quantis.set(output=NO_HARDWARE)
    async with healthy_supply("auto", quantis_library=quantis.path) as supply:
        assert not supply.health().has_hardware
    assert caplog.text.count("no-hardware library") == 2


@run_async
async def test_auto_tells_of_a_usb_unit_that_lacks_its_library(tmp_path, caplog):
    (tmp_path / "1-2").mkdir()
    (tmp_path / "1-2" / "uevent").write_text("DEVTYPE=usb_device\nPRODUCT=aba/102/100\n")
    async with healthy_supply("auto") as supply:
        assert not supply.health().has_hardware
    assert "a Quantis USB is attached, but cannot load libQuantis" in caplog.text


@run_async
async def test_auto_does_not_hide_a_wrong_library_path(tmp_path):
    assert "cannot load" in await refusal("auto", quantis_library=tmp_path / "typo.so")


@pytest.mark.parametrize("input_flags", [0, termios.IGNCR | termios.ISTRIP | termios.PARMRK])
def test_a_serial_port_gives_every_value_unchanged_and_echoes_none(input_flags):
    master, slave = os.openpty()
    mode = termios.tcgetattr(slave)
    termios.tcsetattr(slave, termios.TCSANOW, [mode[0] | input_flags, *mode[1:]])
    source = DeviceSource(Path(os.ttyname(slave)))
    assert source.open() == "a serial port"
    os.write(master, sent := bytes(range(256)) * 4)
    received, deadline = b"", time.monotonic() + 30
    while len(received) < len(sent) and time.monotonic() < deadline:
        received += source.read(4096)
    assert received == sent
    assert not select.select([master], [], [], 0)[0]
    source.close()
    os.close(master)
    os.close(slave)


@run_async
async def test_auto_finds_a_unit_that_comes_later_and_ranks_it_as_named(quantis, fifo, caplog):
    quantis.set(pci_count=0, usb_count=0)
    found = []
    settings = SourceSettings(sources=("auto", fifo.spec), quantis_library=quantis.path)
    async with open_supply(settings, lambda: found.append(None)) as supply:
        quantis.set(open_error=-107, usb_count=1)  # until udev has set its group
        await until(lambda: "not using" in caplog.text)
        await asyncio.sleep(0.1)
        assert [source.name for source in supply.health().sources] == [fifo.spec]
        quantis.set(open_error=0)
        await until(lambda: len(found) == 2)
        assert (await until_state(supply, "healthy")).name == "quantis:usb:0"
    assert caplog.text.count("not using") == 1


@run_async
async def test_a_server_that_has_had_hardware_misses_it_until_it_is_back(quantis):
    quantis.set(pci_count=0, usb_count=0)
    settings = SourceSettings(quantis_library=quantis.path, had_hardware=True)
    async with open_supply(settings) as supply:
        assert supply.health().has_hardware
        assert [source.state for source in supply.health().sources] == ["missing"]
        with pytest.raises(Unavailable):
            await supply.direct(32)
        quantis.set(usb_count=1)
        await until_state(supply, "healthy")
        assert len(supply.health().sources) == 1
        assert len(await supply.direct(32)) == 32
    async with healthy_supply("os", had_hardware=True) as supply:
        assert not supply.health().has_hardware
