"""Starting, limiting and talking to background processes."""
