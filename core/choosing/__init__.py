"""Telling the model that the artist means from all else that its file holds."""
