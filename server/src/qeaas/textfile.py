"""Reading a file that a person saved, with whichever editor."""

import codecs
from pathlib import Path

from qeaas.errors import QeaasError


def read_text(path: Path) -> str:
    """Give the text of a UTF-8 or UTF-16 file, with no BOM and with plain line ends."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise QeaasError(f"Cannot read {path}: {error.strerror}.") from None
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise QeaasError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise QeaasError(f"{path} is not plain text. Save the file as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
