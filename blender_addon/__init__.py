"""The Blender add-on. Nothing heavy is imported, and nothing is started, until it is used."""

from .registration import register, unregister

__all__ = ["register", "unregister"]
