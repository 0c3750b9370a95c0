"""What commands print: results on stdout, everything else on stderr."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import is_dataclass
from typing import Any

SOME_FAILED = 3


def emit(value: dict[str, Any]) -> None:
    print(json_of(value), flush=True)


def json_of(value: object) -> str:
    return json.dumps(value, default=_plain_value)


def json_members(value: dict[str, Any]) -> str:
    """A JSON object without its braces, so that more members can follow."""
    return json_of(value)[1:-1]


def _plain_value(value: object) -> object:
    return vars(value) if is_dataclass(value) else str(value)


def print_path(path: object, as_json: bool, **more: object) -> None:
    if as_json:
        emit({"path": path} | more)
    else:
        print(path)


def plain(text: object) -> str:
    """A name from a file, without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", str(text))


def print_table(rows: Sequence[Sequence[object]], indent: str = "  ") -> None:
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def print_failures(failures: Iterable[Any]) -> None:
    for failure in failures:
        print(plain(f"failed: {failure.path}: {failure.reason}"), file=sys.stderr)


def print_checks(checks: Iterable[Any], as_json: bool) -> int:
    """Returns the exit status."""
    status = 0
    for check in checks:
        if as_json:
            emit(vars(check))
        else:
            verdict = "ok" if check.ok else "FAILED" if check.required else "slow"
            remarks = "; ".join(filter(None, [check.detail, check.remedy]))
            print(plain(f"{verdict:7}{check.check:14}{remarks}").rstrip())
        if check.required and not check.ok:
            status = 1
    return status


@contextmanager
def progress_bar(label: str = "", in_bytes: bool = False) -> Iterator[Callable[..., None]]:
    """A callback that shows progress and ETA. In a log it writes a line every half minute."""
    bars: list[Any] = []

    def show(done: int, total: int, stage: str = label, remark: str = "") -> None:
        if bars and (done < bars[0].n or total != bars[0].total):
            bars.pop().close()
        if done < total and not bars:
            from tqdm import tqdm

            pause = 0.1 if sys.stderr.isatty() else 30
            timing = {"smoothing": 0.02, "mininterval": pause, "maxinterval": pause + 10}
            units = {"unit": "B" if in_bytes else "", "unit_scale": in_bytes}
            bars.append(tqdm(desc=stage, total=total, initial=done, **units, **timing))
        if bars:
            bars[0].set_postfix_str(remark, refresh=False)
            bars[0].update(done - bars[0].n)
            if done == total:
                bars.pop().close()

    try:
        yield show
    finally:
        for bar in bars:
            bar.close()
