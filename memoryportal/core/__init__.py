"""What the server and the client share: the shapes of input, the refusals, and the rules of a write. No Django."""
