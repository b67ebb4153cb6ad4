"""What must survive a restore: deletions, revocations, demotions and withdrawals, as ids and fingerprints."""
