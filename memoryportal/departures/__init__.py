"""A leaver's case, from the end of access to the erasure."""
