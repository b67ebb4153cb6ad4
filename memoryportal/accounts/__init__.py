"""Organisations, people, consent, credentials, and the Principal that they resolve to."""
