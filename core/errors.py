"""The errors whose messages are written for users."""


class LookalikeError(Exception):
    """Base of every expected failure. The message names the cause and, where known, the remedy."""


class UnusableFileError(LookalikeError):
    """An asset file cannot be read, or holds no surface."""


class NoSurfaceError(UnusableFileError):
    """There are only points, lines, lights or the like."""


class NotFiniteError(UnusableFileError):
    def __str__(self) -> str:
        return "some coordinates are not finite numbers (NaN or infinity)"


class ModelError(LookalikeError):
    """A model folder is missing, damaged or not the one that an index was built with."""


class IndexFolderError(LookalikeError):
    """An index folder is missing, damaged, busy or from a newer release."""


class BlenderError(LookalikeError):
    """A background Blender cannot be started."""
