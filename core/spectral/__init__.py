"""The pose-invariant descriptor, from the Laplace–Beltrami spectrum."""
