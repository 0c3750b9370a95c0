"""Files and objects to meshes, and meshes to pictures. Needs only Blender and its numpy."""
