"""The command line, the Python API and the background workers behind them."""
