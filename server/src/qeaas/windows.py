"""Every call into Windows' own libraries, for what Python has no function."""

import contextlib
import ctypes
import functools
import sys
from collections.abc import Iterator
from ctypes import byref, wintypes
from pathlib import Path

assert sys.platform == "win32"

_advapi = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)

_THIS_PROCESS = wintypes.HANDLE(-1)
_TOKEN_QUERY, _TOKEN_USER = 0x8, 1
_SDDL_REVISION_1 = 1
_DACL_SECURITY_INFORMATION = 0x4
_ERROR_INVALID_FUNCTION, _ERROR_NOT_SUPPORTED = 1, 50


def make_private(path: Path) -> None:
    """Give a file, or a folder and all that is made in it, to this user and the system alone.

    The user is named, since what an elevated prompt makes is owned by the administrators.
    """
    inherit = "OICI" if path.is_dir() else ""
    rules = "D:P" + "".join(f"(A;{inherit};FA;;;{who})" for who in (_user(), "SY"))
    convert = _advapi.ConvertStringSecurityDescriptorToSecurityDescriptorW
    with _allocated() as descriptor:
        _check(convert(rules, _SDDL_REVISION_1, byref(descriptor), None))
        try:
            _check(_advapi.SetFileSecurityW(str(path), _DACL_SECURITY_INFORMATION, descriptor))
        except OSError as error:
            if error.winerror not in (_ERROR_INVALID_FUNCTION, _ERROR_NOT_SUPPORTED):
                raise  # those two come from a drive that has no permissions, such as a FAT one


def default_route_interface() -> int | None:
    """Give the index of the adapter that has the default route."""
    index = wintypes.DWORD()
    failed = ctypes.WinDLL("iphlpapi").GetBestInterface(0, byref(index))
    return None if failed else index.value


@functools.cache
def _user() -> str:
    """Give the security identifier of the user who runs this process."""
    token, size = wintypes.HANDLE(), wintypes.DWORD()
    user = (ctypes.c_void_p * 32)()  # a TOKEN_USER, which starts with a pointer to the identifier
    _check(_advapi.OpenProcessToken(_THIS_PROCESS, _TOKEN_QUERY, byref(token)))
    try:
        room = ctypes.sizeof(user)
        _check(_advapi.GetTokenInformation(token, _TOKEN_USER, user, room, byref(size)))
    finally:
        _kernel.CloseHandle(token)
    with _allocated() as text:
        _check(_advapi.ConvertSidToStringSidW(ctypes.c_void_p(user[0]), byref(text)))
        return ctypes.wstring_at(text)


@contextlib.contextmanager
def _allocated() -> Iterator[ctypes.c_void_p]:
    """Give a pointer for Windows to fill in, and free what it then points to."""
    pointer = ctypes.c_void_p()
    try:
        yield pointer
    finally:
        _kernel.LocalFree(pointer)


def _check(succeeded: int) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())
