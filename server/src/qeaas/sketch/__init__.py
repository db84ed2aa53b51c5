"""The files that `enroll` and `invite` put in a sketch's folder."""

import dataclasses
import os
import re
from pathlib import Path

from qeaas.credentials import Credentials
from qeaas.errors import QeaasError
from qeaas.files import PRIVATE, PUBLIC, write_durably
from qeaas.modes import Mode
from qeaas.sketch import git
from qeaas.sketch.flags import build_options
from qeaas.textfile import read_bytes, to_text

HEADER = "qentropy_credentials.h"
OPTIONS = "build_opt.h"

_PLACEHOLDER = re.compile(r'#\s*define\s+QENTROPY_CREDENTIALS\s+"placeholder"')


class SketchError(QeaasError):
    """A sketch's folder cannot take the files."""


@dataclasses.dataclass(frozen=True)
class Plan:
    """What to write, checked beforehand so that a refusal costs no enrolment."""

    directory: Path
    header: str = dataclasses.field(repr=False)
    options: str
    ignored: str

    def write(self) -> str | None:
        """Git is told first, so that the secret is never there to be staged. Gives a remark."""
        remark = git.hide_changes(self.directory / HEADER)
        try:
            if self.ignored != _read(self.directory / git.IGNORE_FILE):
                _replace(self.directory / git.IGNORE_FILE, self.ignored, PUBLIC)
            _replace(self.directory / OPTIONS, self.options, PUBLIC)
            _replace(self.directory / HEADER, self.header, PRIVATE)
        except OSError as error:
            raise SketchError(f"cannot write to {self.directory}: {error.strerror}") from error
        return remark


def prepare(directory: Path, credentials: Credentials, *, small: bool, force: bool) -> Plan:
    if directory.suffix == ".ino" and directory.is_file():
        directory = directory.parent
    if not directory.is_dir():
        raise SketchError(f"{directory} is not a folder; copy an example there first")
    if not os.access(directory, os.W_OK | os.X_OK):
        raise SketchError(f"cannot write to {directory}; copy the sketch to a folder of your own")
    old = _read(directory / HEADER)
    if old.strip() and not force and ("qe1;" in old or not _PLACEHOLDER.search(old)):
        raise SketchError(f"{directory / HEADER} already holds credentials; --force replaces them")
    command = "invite" if credentials.mode is Mode.INVITATION else "enroll"
    header = (
        f"// Written by `qeaas {command}`. Keep it secret, and out of version control.\n"
        "#pragma once\n\n"
        f'#define QENTROPY_CREDENTIALS "{credentials.encode()}"\n'
    )
    options = build_options(_profile(credentials, small), _read(directory / OPTIONS))
    ignored = git.ignoring(HEADER, _read(directory / git.IGNORE_FILE))
    return Plan(directory, header, options, ignored)


def _profile(credentials: Credentials, small: bool) -> str:
    if not small:
        if credentials.mode in (Mode.KEM, Mode.INVITATION):
            return "kem_hybrid" if credentials.group == "X25519MLKEM768" else "kem"
        return "mutual" if credentials.mode is Mode.MUTUAL else "default"
    if credentials.mode is not Mode.KEY or credentials.group not in (None, "ML-KEM-512"):
        raise SketchError("--small is for an enrolled key with ML-KEM-512; leave it out")
    return "small"


def _read(path: Path) -> str:
    try:
        data = read_bytes(path) if path.exists() else b""
    except QeaasError as error:
        raise SketchError(str(error)) from None
    return to_text(data, "surrogateescape").replace("\r\n", "\n")


def _replace(path: Path, text: str, mode: int) -> None:
    write_durably(path, text.encode("utf-8", "surrogateescape"), mode)
