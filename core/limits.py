"""What one file may cost before it is refused."""

from dataclasses import dataclass

from .errors import UnusableFileError


@dataclass(frozen=True)
class Limits:
    """`triangles` is for an asset, instances counted. `seconds` is for opening, and each asset."""

    file_gigabytes: float = 8
    triangles: int = 50_000_000
    seconds: float = 600
    memory_gigabytes: float = 16

    @property
    def out_of_memory(self) -> str:
        return (
            f"it needs more memory than there is, or than the limit of {self.memory_gigabytes:g} GB"
        )

    def check_triangles(self, count: int) -> None:
        if count > self.triangles:
            raise UnusableFileError(f"{count:,} triangles is over the limit of {self.triangles:,}")

    def check_file_size(self, size: int) -> None:
        if size > self.file_gigabytes * 1e9:
            raise UnusableFileError(f"the file is over the limit of {self.file_gigabytes:g} GB")
