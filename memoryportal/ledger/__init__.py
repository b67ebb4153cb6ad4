"""What must survive a restore: deletions, erasures, holds and losses of access, as ids and fingerprints."""
