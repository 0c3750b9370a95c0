"""Where the cameras stand, and the pictures that are shown to people."""
