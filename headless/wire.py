"""Messages between processes: JSON, followed by the bytes of any arrays in it.

Not pickle, because the two ends may run different versions of Python and numpy.
"""

import json
import math
import struct
from typing import IO, Any

import numpy as np

Message = dict[str, Any]

# Blender prints to stdout before any script can stop it. Messages start after this line.
GREETING = b"lookalike-wire\n"
LENGTHS = struct.Struct("<QQ")


def encode(message: Message) -> list[memoryview]:
    """The chunks to write, in order. Arrays are not copied."""
    chunks: list[memoryview] = []
    total = 0

    def place(array: Any) -> Message:
        nonlocal total
        reference = {"$array": [array.dtype.str, array.shape, total]}
        chunks.append(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        padding = -array.nbytes % 8
        chunks.append(memoryview(bytes(padding)))
        total += array.nbytes + padding
        return reference

    text = json.dumps(message, default=place).encode()
    return [memoryview(LENGTHS.pack(len(text), total) + text), *filter(len, chunks)]


def decode(text: bytes | bytearray, payload: bytes | bytearray) -> Message:
    def fetch(value: Message) -> Any:
        if "$array" not in value:
            return value
        kind, shape, start = value["$array"]
        return np.frombuffer(payload, kind, math.prod(shape), start).reshape(shape)

    message: Message = json.loads(text, object_hook=fetch)
    return message


def send(stream: IO[bytes], message: Message) -> None:
    stream.writelines(encode(message))
    stream.flush()


def receive(stream: IO[bytes]) -> Message:
    """The next message. Raises `EOFError` when the other end has gone."""
    text_length, payload_length = LENGTHS.unpack(_read(stream, LENGTHS.size))
    return decode(_read(stream, text_length), _read(stream, payload_length))


def await_greeting(stream: IO[bytes]) -> None:
    if not any(line.endswith(GREETING) for line in stream):
        raise EOFError


def _read(stream: IO[bytes], count: int) -> bytes:
    data = stream.read(count)
    if len(data) < count:
        raise EOFError
    return data
