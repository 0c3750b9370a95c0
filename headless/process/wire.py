"""Messages between processes: dataclasses as JSON, followed by the bytes of any arrays in them.

Not pickle, because the two ends may run different versions of Python and numpy.
"""

import dataclasses
import importlib
import json
import math
import struct
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np

# Blender prints to stdout before any script can stop it. Messages start after this line.
GREETING = b"lookalike-wire\n"
_LENGTHS = struct.Struct("<QQ")
# An extension has another package name than the processes that it starts.
_PACKAGE = __name__.rpartition(".headless.")[0]


def send(stream: IO[bytes], message: object) -> None:
    """Arrays are not copied. Tuples arrive as lists, and the keys of a dict must be text."""
    chunks: list[memoryview] = []
    total = 0

    def plain(value: Any) -> dict[str, Any]:
        nonlocal total
        if isinstance(value, PurePath):
            return {"$path": str(value)}
        if isinstance(value, bytes):
            return {"$bytes": np.frombuffer(value, np.uint8)}
        if dataclasses.is_dataclass(value):
            kind = type(value)
            content = {one.name: getattr(value, one.name) for one in dataclasses.fields(value)}
            return {"$class": [kind.__module__.removeprefix(_PACKAGE), kind.__name__]} | content
        reference = {"$array": [value.dtype.str, value.shape, total]}
        chunks.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        padding = -value.nbytes % 8
        chunks.append(memoryview(bytes(padding)))
        total += value.nbytes + padding
        return reference

    text = json.dumps(message, default=plain).encode()
    stream.write(_LENGTHS.pack(len(text), total) + text)
    stream.writelines(chunk for chunk in chunks if chunk.nbytes)
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    """The next message. Raises `EOFError` when the other end has gone."""
    text_length, payload_length = _LENGTHS.unpack(_read(stream, _LENGTHS.size))
    text, payload = _read(stream, text_length), _read(stream, payload_length)

    def typed(value: dict[str, Any]) -> Any:
        if "$path" in value:
            return Path(value["$path"])
        if "$bytes" in value:
            return value["$bytes"].tobytes()
        if "$class" in value:
            module, name = value.pop("$class")
            return getattr(importlib.import_module(_PACKAGE + module), name)(**value)
        if "$array" in value:
            kind, shape, start = value["$array"]
            return np.frombuffer(payload, kind, math.prod(shape), start).reshape(shape)
        return value

    return json.loads(text, object_hook=typed)


def await_greeting(stream: IO[bytes]) -> None:
    if not any(line.endswith(GREETING) for line in stream):
        raise EOFError


def _read(stream: IO[bytes], count: int) -> bytes:
    data = stream.read(count)
    if len(data) < count:
        raise EOFError
    return data
