"""Geometry, descriptors, the index and ranking. Nothing here needs Blender."""

VERSION = "0.5.1"
