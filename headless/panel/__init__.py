"""The add-on's background service, and its client."""
