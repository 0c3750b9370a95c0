"""Data sets, metrics and settings: all of training that needs no torch."""
