"""Backups, and the replay of the ledger that keeps a restore from undoing a deletion."""
