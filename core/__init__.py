"""Geometry, descriptors, the index and ranking. Nothing here needs Blender."""
