"""A fictional organisation that shows every state of the statement."""
