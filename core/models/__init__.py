"""Models on disk: their folders, their pretrained weights, and loading them."""
