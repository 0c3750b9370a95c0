"""What is asked of an index."""
