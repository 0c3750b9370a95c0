"""From files and meshes to descriptors, in background Blenders."""
