"""The traits of an asset whose file is open: all that deleting a copy of its shape could lose."""

from .asset import asset_traits

__all__ = ["asset_traits"]
