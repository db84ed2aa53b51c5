"""Reading a file that a person saved, with whichever editor."""

import json
from pathlib import Path

from qeaas.errors import QeaasError


def to_text(data: bytes, errors: str = "strict") -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a BOM, as `json.loads` does."""
    return data.decode(json.detect_encoding(data), errors)


def read_text(path: Path) -> str:
    """Give the text of a file, with plain line ends."""
    try:
        text = to_text(path.read_bytes())
    except OSError as error:
        raise QeaasError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise QeaasError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise QeaasError(f"{path} is not plain text. Save the file as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
