"""Reading a file that a person saved, with whichever editor, up to a stated size."""

import json
from pathlib import Path

from qeaas.errors import QeaasError

KIB, MIB = 1 << 10, 1 << 20


def to_text(data: bytes, errors: str = "strict") -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a BOM, as `json.loads` does."""
    return data.decode(json.detect_encoding(data), errors)


def read_bytes(path: Path, limit: int = MIB) -> bytes:
    """Stops at the limit, so a pipe or a device without end is refused too."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise QeaasError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limit:
        size = f"{limit // MIB} MiB" if limit >= MIB else f"{limit // KIB} KiB"
        raise QeaasError(f"{path} is too large: the limit is {size}. Is it the right file?")
    return data


def read_text(path: Path, limit: int = MIB) -> str:
    """Give the text of a file, with plain line ends."""
    try:
        text = to_text(read_bytes(path, limit))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise QeaasError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise QeaasError(f"{path} is not plain text. Save the file as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_pem(path: Path) -> bytes:
    """Give certificates or a key as ASCII. What stands between their blocks may be anything."""
    return to_text(read_bytes(path), "replace").encode("ascii", "ignore")


def read_token(path: Path) -> str:
    """Give the one token in a file. Comments, and spaces or quotes around it, are left out."""
    lines = [line.strip() for line in read_text(path).split("\n") if line.strip()]
    if not lines:
        raise QeaasError(f"Cannot use {path}: the file is empty. It should hold a token.")
    if len(lines) > 1:
        lines = [line for line in lines if not line.startswith(("#", "```"))]
    if len(lines) != 1:
        raise QeaasError(f"{path} has {len(lines)} lines of text. It should hold one token alone.")
    (token,) = lines
    if token[0] == token[-1] and token[0] in "\"'":
        token = token[1:-1]
    if not (token and token.isascii() and token.isprintable()):
        raise QeaasError(f"{path} holds characters that no token has. Copy the token again.")
    return token
