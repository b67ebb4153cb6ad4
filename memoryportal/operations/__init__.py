"""What happened to each write, recall and deletion. It holds no text."""
