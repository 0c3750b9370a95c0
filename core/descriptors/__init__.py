"""A module a descriptor. `table` lists them, and is all that the rest knows of them."""
