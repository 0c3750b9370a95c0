"""Meshes, and what can be measured on them."""
