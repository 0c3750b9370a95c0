"""The few Windows calls that Python's standard library does not wrap."""

import ctypes
import os
import subprocess
import sys
from ctypes import wintypes
from pathlib import Path

assert sys.platform == "win32"

_READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _OPEN_FOLDERS_TOO = 0x80, 7, 3, 0x02000000
_NO_HANDLE = wintypes.HANDLE(-1).value
_FILE_BASIC_INFO = 0
# File times count tenths of a microsecond since 1601.
_TICKS_AT_1970 = 116_444_736_000_000_000

_kernel = ctypes.WinDLL("kernel32")
_kernel.CreateFileW.restype = _kernel.GetCurrentProcess.restype = wintypes.HANDLE


class _BasicInfo(ctypes.Structure):
    _fields_ = (
        ("created", ctypes.c_int64),
        ("accessed", ctypes.c_int64),
        ("written", ctypes.c_int64),
        ("changed", ctypes.c_int64),
        ("attributes", wintypes.DWORD),
    )


def change_time_ns(path: Path | str) -> int | None:
    """When the file's content or attributes last changed. FAT keeps no such time."""
    # Opening for attributes alone blocks no writer, and fetches no file from cloud storage.
    opened = _kernel.CreateFileW(
        os.fspath(path), _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _OPEN_FOLDERS_TOO, None
    )
    if opened == _NO_HANDLE:
        return None
    handle, info = wintypes.HANDLE(opened), _BasicInfo()
    is_known = _kernel.GetFileInformationByHandleEx(
        handle, _FILE_BASIC_INFO, ctypes.byref(info), ctypes.sizeof(info)
    )
    _kernel.CloseHandle(handle)
    return (info.changed - _TICKS_AT_1970) * 100 if is_known and info.changed else None


def run_below_normal_priority() -> None:
    """Child processes inherit this priority class."""
    process = wintypes.HANDLE(_kernel.GetCurrentProcess())
    if _kernel.GetPriorityClass(process) != subprocess.IDLE_PRIORITY_CLASS:
        _kernel.SetPriorityClass(process, subprocess.BELOW_NORMAL_PRIORITY_CLASS)


def cpp_runtime_version() -> tuple[int, int] | None:
    """The version of the one msvcp140.dll that all of this process's libraries must share."""
    try:
        library = ctypes.WinDLL("msvcp140.dll", winmode=0)
    except OSError:
        return None
    name, reader = ctypes.create_unicode_buffer(32768), ctypes.WinDLL("version")
    _kernel.GetModuleFileNameW(wintypes.HMODULE(library._handle), name, len(name))
    resource = ctypes.create_string_buffer(reader.GetFileVersionInfoSizeW(name, None))
    fields, length = ctypes.POINTER(wintypes.DWORD)(), wintypes.UINT()
    if not (
        reader.GetFileVersionInfoW(name, 0, len(resource), resource)
        and reader.VerQueryValueW(resource, "\\", ctypes.byref(fields), ctypes.byref(length))
    ):
        return None
    # The third field of VS_FIXEDFILEINFO holds the major and minor numbers, 16 bits each.
    return divmod(fields[2], 1 << 16)
