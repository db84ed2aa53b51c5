import ctypes.util

import pytest

from qeaas.entropy.quantis import DeviceType, Library, NoHardwareLibrary, QuantisError

from .helpers import NO_HARDWARE

USB, PCI = DeviceType.USB, DeviceType.PCI


@pytest.fixture
def library(quantis):
    return Library(quantis.path)


def test_counts_identifies_reads_and_closes(quantis, library):
    quantis.set(pci_count=0, usb_count=2, modules=0b101)
    assert (library.count(PCI), library.count(USB)) == (0, 2)
    with library.open(USB, 1) as unit:
        assert (unit.serial_number, unit.modules) == ("U-1", 0b101)
        assert len(unit.read(300_000)) == 300_000
        assert unit.read(32) != unit.read(32)
    unit.close()
    assert quantis.variable("open_handles").value == 0
    with pytest.raises(QuantisError, match="closed"):
        unit.read(1)


def test_short_and_empty_reads_leave_no_gap(quantis, library):
    with library.open(PCI, 0) as unit:
        quantis.set(read_limit=100, empty_reads=3)
        data = unit.read(5000)
    assert len(data) == 5000
    assert bytes(8) not in data


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        ({"empty_reads": 1000}, "gives no bytes"),
        ({"read_excess": 1}, "reports 33 bytes"),
        ({"read_error": -107}, r"^input/output error \(libQuantis error -107\)"),
        ({"read_error": -110}, "module reports a fault"),
        ({"read_error": -199}, "unknown error"),
        ({"read_error": -7, "old_sdk": 1}, "^input/output error"),
        ({"read_error": -4, "old_sdk": 1}, "^invalid parameter"),
        ({"read_error": -7}, "libusb: timed out"),
        ({"read_error": -4}, "libusb: the unit was unplugged"),
        ({"read_error": -55}, "unknown error"),
    ],
)
def test_a_failed_read_says_why(quantis, library, fault, text):
    with library.open(USB, 0) as unit:
        quantis.set(**fault)
        with pytest.raises(QuantisError, match=text) as raised:
            unit.read(32)
    assert raised.value.code == fault.get("read_error")


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        ({"usb_count": 0}, "no Quantis USB number 0: found 0"),
        ({"modules": 0}, "no module"),
        ({"modules": -101}, "no driver"),
        ({"open_error": -108}, "no such device"),
        ({"read_error": -106}, "no module"),
    ],
)
def test_a_failed_opening_says_why_and_leaks_nothing(quantis, library, fault, text):
    quantis.set(**fault)
    with pytest.raises(QuantisError, match=text):
        library.open(USB, 0)
    assert quantis.variable("open_handles").value == 0


def test_the_no_hardware_library_is_refused_at_any_point_of_its_stream(quantis, library):
    quantis.set(output=NO_HARDWARE)
    for kind in (USB, PCI, USB):
        with pytest.raises(NoHardwareLibrary):
            library.open(kind, 0)
    assert quantis.variable("open_handles").value == 0


def test_a_missing_library_names_the_setting(tmp_path):
    for path in (None, tmp_path / "absent.so"):
        with pytest.raises(QuantisError, match=r"cannot load libQuantis.*--quantis-library"):
            Library(path)


def test_another_library_is_not_taken_for_it(monkeypatch):
    monkeypatch.setattr("qeaas.entropy.quantis._LIBRARY_NAMES", (ctypes.util.find_library("c"),))
    with pytest.raises(QuantisError, match="is not libQuantis"):
        Library()
