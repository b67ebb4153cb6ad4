"""What is made with a secret: fingerprints, and signed calls."""
