"""What a USD file names and declares, read without USD, which some Blenders lack."""

import glob
import os
import re
import struct
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import IO

from .formats import read_part

_LAYER = re.compile(r".+\.(usd[acz]?|abc|mtlx)", re.IGNORECASE)
_ASSET_PATH = re.compile(rb"@([^@\n]+)@")
_HIDDEN_AT_FIRST = re.compile(rb'visibility\.timeSamples\s*=\s*\{[^:}]+:\s*"invisible"')
_UNIT = re.compile(rb"(?m)^[^#\"\n]*?\bmetersPerUnit\s*=\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)")
_FIRST_PRIM = re.compile(rb"(?m)^(def|over|class)\b")
# One letter before the colon is a drive.
_URI = re.compile(r"[a-zA-Z][\w+.-]+:")
_VARIABLE = re.compile(r"\$\{\w+\}")
_CHUNK = 1 << 24
_MOST_TOKEN_BYTES = 1 << 28


def is_uri(name: str) -> bool:
    return bool(_URI.match(name))


def outer_file(name: str) -> str:
    """A name such as "a.usdz[b.usdc]" lies inside a package, which is the file that counts."""
    return re.sub(r"(?i)(?<=\.usdz)\[.*|:SDF_FORMAT_ARGS:.*", "", name)


def named_layers(path: Path) -> list[Path]:
    """The layers named at any depth and in any variant, whether or not they exist."""
    found = {Path(os.path.normpath(path)): None}
    unread = [path]
    while unread:
        layer = unread.pop()
        for name in _names_in(layer):
            for file in _places(name, layer.parent, path.parent):
                if file not in found:
                    found[file] = None
                    unread.append(file)
    return list(found)[1:]


def starts_with_hidden_prims(layer: Path) -> bool:
    """Whether a text layer animates some visibility, beginning with "invisible"."""
    with suppress(OSError, ValueError):
        if layer.is_file() and read_part(layer, count=5) == b"#usda":
            with layer.open("rb") as file:
                return any(map(_HIDDEN_AT_FIRST.search, _chunks(file)))
    return False


def metres_a_unit(layer: Path) -> float | None:
    """The unit of a text layer, which is a centimetre unless it names one. None for any other."""
    head = read_part(layer)
    if not head.startswith(b"#usda"):
        return None
    if found := _UNIT.search(head):
        return float(found[1])
    return 0.01 if _FIRST_PRIM.search(head) or len(head) == layer.stat().st_size else None


def _places(name: str, folder: Path, root_folder: Path) -> list[Path]:
    """The files that `name` may stand for, in a layer in `folder`."""
    if _VARIABLE.search(name):
        pattern = _VARIABLE.sub("*", glob.escape(name))
        files = [folder / one for one in glob.glob(pattern, root_dir=folder)]  # noqa: PTH207
    else:
        files = [folder / name]
        # USD also looks beside the root layer for a name that does not begin with a dot.
        if not name.startswith(".") and os.path.isfile(root_folder / name):
            files.append(root_folder / name)
    return [Path(os.path.normpath(file)) for file in files]


def _names_in(layer: Path) -> list[str]:
    names: list[str] = []
    # Whether a layer is missing or damaged matters only if it is used, and USD tells that.
    with suppress(OSError, ValueError, IndexError, OverflowError, struct.error, zipfile.BadZipFile):
        if layer.suffix.lower() == ".usdz" and layer.is_file():
            with zipfile.ZipFile(layer) as package:
                for member in filter(_is_stored_layer, package.infolist()):
                    with package.open(member) as file:
                        names += [name for name in _read_names(file) if PurePath(name).anchor]
        elif layer.suffix.lower().startswith(".usd") and layer.is_file():
            with layer.open("rb") as file:
                names += _read_names(file)
    return names


def _is_stored_layer(member: zipfile.ZipInfo) -> bool:
    is_plain = member.compress_type == zipfile.ZIP_STORED and not member.flag_bits & 1
    return is_plain and bool(_LAYER.fullmatch(member.filename))


def _read_names(file: IO[bytes]) -> Iterator[str]:
    is_binary = file.read(8) == b"PXR-USDC"
    for text in _tokens(file) if is_binary else _asset_paths(file):
        # An expression, such as `"./${KIND}.usda"`, is in two kinds of quotes.
        name = outer_file(text.decode(errors="replace").strip("`\"'")).replace("\\", "/")
        if _LAYER.fullmatch(name) and not is_uri(name) and "\0" not in name:
            yield name


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    while chunk := file.read(_CHUNK) + file.readline(_CHUNK):
        yield chunk


def _asset_paths(file: IO[bytes]) -> list[bytes]:
    return [name for chunk in _chunks(file) for name in _ASSET_PATH.findall(chunk)]


def _tokens(file: IO[bytes]) -> list[bytes]:
    """Every name and string in a binary layer. They are all in one section."""
    version, contents = struct.unpack("<3s5xQ", file.read(16))
    file.seek(contents)
    (count,) = struct.unpack("<Q", file.read(8))
    for name, start in struct.iter_unpack("<16sQ8x", file.read(32 * min(count, 64))):
        if name.startswith(b"TOKENS\0"):
            file.seek(start)
            (size,) = struct.unpack("<8xQ", file.read(16))
            size = min(size, _MOST_TOKEN_BYTES)
            if version < bytes([0, 4, 0]):
                return file.read(size).split(b"\0")
            # The byte after the packed size counts blocks, and is 0 below 2 GB.
            (packed,) = struct.unpack("<Qx", file.read(9))
            return _unpack_lz4(file.read(min(packed, _MOST_TOKEN_BYTES)), size).split(b"\0")
    return []


def _unpack_lz4(block: bytes, size: int) -> bytes:
    """An LZ4 block is runs of plain bytes, each followed by a repeat of earlier output."""
    output, at = bytearray(), 0

    def length(count: int) -> int:
        nonlocal at
        goes_on = count == 15
        while goes_on:
            count, goes_on = count + block[at], block[at] == 255
            at += 1
        return min(count, size)

    while len(output) < size:
        plain, repeated = divmod(block[at], 16)
        at += 1
        plain = length(plain)
        output += block[at : at + plain]
        if len(output) >= size:
            break
        (back,) = struct.unpack_from("<H", block, at + plain)
        at += plain + 2
        if not 0 < back <= len(output):
            raise ValueError("damaged LZ4 block")
        repeated = length(repeated) + 4
        start = len(output) - back
        pattern = output[start : start + repeated]
        output += (pattern * (repeated // len(pattern) + 1))[:repeated]
    return bytes(output)
