"""Learning from a conversation: an extractor proposes, the gate decides, and the one write path stores."""
