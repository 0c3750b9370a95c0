"""The file formats, as far as they can be handled without Blender."""
