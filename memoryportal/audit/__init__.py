"""The access log: who read or deleted whose data. It holds ids and counts, never content."""
