"""The pretrained checkpoints, and fetching their files into Hugging Face's cache.

Its own client starts an interrupted download from the beginning, so the transfer is done here.
"""

import errno
import hashlib
import logging
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from ..errors import ModelError
from ..files import replace_file

WEIGHTS = "model.safetensors"
# What a user should be told is at INFO. DEBUG records with `progress` hold the bytes done and due.
LOG = logging.getLogger("lookalike.downloads")
_CHUNK = 1 << 18
# Seconds to wait before each further try, while the tries bring nothing.
_PAUSES = (1.0, 3.0)


@dataclass(frozen=True)
class Content:
    size: int
    sha256: str


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    revision: str
    files: dict[str, Content]


CHECKPOINTS = {
    "dinov2-small": Checkpoint(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        {
            WEIGHTS: Content(
                88_249_960, "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
            )
        },
    ),
    "dinov2-base": Checkpoint(
        "facebook/dinov2-base",
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        {
            WEIGHTS: Content(
                346_345_912, "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841"
            )
        },
    ),
    "resnet18": Checkpoint(
        "timm/resnet18.tv_in1k",
        "bbd144b3e5565108aad885f145491d11bc6ce807",
        {
            WEIGHTS: Content(
                46_807_446, "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81"
            )
        },
    ),
    "siglip2-base": Checkpoint(
        "google/siglip2-base-patch16-224",
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        {
            WEIGHTS: Content(
                1_500_800_904, "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b"
            ),
            "tokenizer.model": Content(
                4_241_003, "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2"
            ),
        },
    ),
}


def fetch_weights(checkpoint: str) -> Path:
    return fetch_file(checkpoint, WEIGHTS)


def fetch_file(checkpoint: str, name: str) -> Path:
    """One of the checkpoint's files, downloaded the first time."""
    from filelock import FileLock
    from huggingface_hub import constants, hf_hub_url

    source = CHECKPOINTS[checkpoint]
    path, content = _cached_path(source, name), source.files[name]
    if path.is_file():
        return path
    url = hf_hub_url(source.repository, name, revision=source.revision)
    if constants.HF_HUB_OFFLINE:
        raise _cannot_download(url, "HF_HUB_OFFLINE is set")
    LOG.info(
        f"Downloading {source.repository}'s {name} ({_megabytes(content.size)}), once.\n"
        f"  from {url}\n  to {path}"
    )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f"{name}.lock")):
            # Another process may have fetched it while this one waited.
            if not path.is_file():
                _download(url, content, path)
    except OSError as error:
        raise ModelError(
            f"cannot save {name} ({_megabytes(content.size)}) in {path.parent}: {error.strerror}. "
            "Mend that and run this again, or set HF_HOME to another folder"
        ) from error
    return path


def _cached_path(source: Checkpoint, name: str) -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = "models--" + source.repository.replace("/", "--")
    return Path(HF_HUB_CACHE, repository, "snapshots", source.revision, name)


def _download(url: str, content: Content, path: Path) -> None:
    partial = path.with_name(f"{path.name}.partial")
    partial.touch()
    done = partial.stat().st_size
    if (free := shutil.disk_usage(path.parent).free) < content.size - done:
        raise OSError(errno.ENOSPC, f"the disk has only {_megabytes(free)} free")
    if done:
        LOG.info(f"Going on from the {_megabytes(done)} that an earlier run fetched.")
    _complete(url, partial, content.size)
    with partial.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if Content(partial.stat().st_size, digest) != content:
        partial.unlink()
        raise ModelError(
            f"what came from {url} is not the expected file, and was discarded. Run this again; "
            "if it fails again, a proxy or mirror is changing the file"
        )
    replace_file(partial, path)


def _complete(url: str, partial: Path, size: int) -> None:
    """Ask for the rest again and again, for as long as that gets further."""
    import requests

    furthest, pauses = partial.stat().st_size, list(_PAUSES)
    while furthest < size:
        try:
            _append_rest(url, partial, size)
            cause = "the answer was cut short"
        except requests.HTTPError as error:
            cause = str(error).partition(" for url")[0]
        except requests.RequestException as error:
            cause = f"no connection, or a broken one: {type(error).__name__}"
        if (done := partial.stat().st_size) > furthest:
            furthest, pauses = done, list(_PAUSES)
        elif pauses:
            time.sleep(pauses.pop(0))
        else:
            raise _cannot_download(url, cause)


def _append_rest(url: str, partial: Path, size: int) -> None:
    import requests
    from huggingface_hub import constants, get_token

    headers = {"Accept-Encoding": "identity"}
    # The checkpoints are public, but a studio's mirror may ask who is there.
    if not constants.HF_HUB_DISABLE_IMPLICIT_TOKEN and (token := get_token()):
        headers["Authorization"] = f"Bearer {token}"
    if done := partial.stat().st_size:
        headers["Range"] = f"bytes={done}-"
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with requests.get(url, headers=headers, stream=True, timeout=timeout) as reply:
        reply.raise_for_status()
        # A server that ignores the range sends the whole file.
        with partial.open("ab" if reply.status_code == 206 else "wb") as file:
            for chunk in reply.iter_content(_CHUNK):
                file.write(chunk)
                file.flush()
                LOG.debug("Downloading", extra={"progress": (file.tell(), size)})
                if file.tell() > size:
                    return


def _cannot_download(url: str, cause: str) -> ModelError:
    return ModelError(
        f"cannot download {url} ({cause}). Connect to the internet and run this again, which goes "
        "on where it stopped; or copy Hugging Face's cache from another machine, or pass --model "
        "for each of the models in an index from there"
    )


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"
