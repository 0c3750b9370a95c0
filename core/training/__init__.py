"""The networks as torch modules, their training and export. Only this package imports torch."""
