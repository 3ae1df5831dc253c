"""What the server keeps of characters, and where."""
