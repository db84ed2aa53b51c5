"""From a source spec to a source. Each kind is imported only when it is asked for."""

import logging
import re
from collections.abc import Callable
from pathlib import Path

from qeaas.entropy.interface import SourceError, SourceSettings
from qeaas.entropy.sources.base import Source
from qeaas.settings import SPECS

_DEVICES = Path("/dev")
_USB_DEVICES = Path("/sys/bus/usb/devices")
_QUANTIS_USB = "PRODUCT=aba/102/"

log = logging.getLogger(__name__)


def is_spec(text: str) -> bool:
    """Whether `text` is meant as a spec, well formed or not, rather than as a file's name."""
    return text in ("auto", "os") or text.startswith(("quantis:", "device:", "qrng-api:"))


def sources_for(spec: str, settings: SourceSettings) -> list[Source]:
    """The sources, not yet opened, that a spec names: none for `os`, any number for `auto`."""
    kind, _, rest = spec.partition(":")
    if spec == "os":
        return []
    if spec == "auto":
        return find_quantis(settings, lambda problem: log.warning("auto: %s", problem))
    if match := re.fullmatch(r"quantis:(usb|pci):([0-9]{1,3})", spec):
        from qeaas.entropy.quantis import DeviceType, Library
        from qeaas.entropy.sources.libquantis import QuantisSource

        library = Library(settings.quantis_library)
        return [QuantisSource(library, DeviceType[match[1].upper()], int(match[2]))]
    if kind == "device" and rest:
        return [_device(Path(rest), settings)]
    if kind == "qrng-api":
        from qeaas.entropy.sources.upstream import UpstreamSource

        return [UpstreamSource(rest, settings)]
    raise SourceError(f"unknown source {spec!r}; use {SPECS}")


def claim_for(source: Source, settings: SourceSettings) -> float:
    return source.default_claim if settings.min_entropy is None else settings.min_entropy


def _device(path: Path, settings: SourceSettings) -> Source:
    from qeaas.entropy.sources.device import DeviceSource

    return DeviceSource(path, allow_raw=settings.min_entropy is not None)


def find_quantis(settings: SourceSettings, warn: Callable[[str], None]) -> list[Source]:
    """Cards come first, and by their device file, which needs no library and shows each sensor."""
    from qeaas.entropy.quantis import DeviceType, Library, QuantisError
    from qeaas.entropy.sources.libquantis import QuantisSource

    cards = [_device(path, settings) for path in sorted(_DEVICES.glob("qrandom[0-9]*"))]
    try:
        library = Library(settings.quantis_library)
    except QuantisError as error:
        if settings.quantis_library is not None:
            raise
        if _usb_unit_attached():
            warn(f"a Quantis USB is attached, but {error}")
        return cards
    kinds = [DeviceType.USB] if cards else list(DeviceType)
    return cards + [
        QuantisSource(library, kind, number)
        for kind in kinds
        for number in range(library.count(kind))
    ]


def _usb_unit_attached() -> bool:
    try:
        return any(_QUANTIS_USB in path.read_text() for path in _USB_DEVICES.glob("*/uevent"))
    except OSError:
        return False
