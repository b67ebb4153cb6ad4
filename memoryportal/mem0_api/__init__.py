"""The routes of Mem0's hosted service, over the same functions as our own API."""
