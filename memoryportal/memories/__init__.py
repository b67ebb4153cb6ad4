"""Records and their versions: writing, reading, recall, and what each reader may see."""
