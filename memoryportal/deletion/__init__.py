"""Deleting, and the receipt that says how far a deletion has got."""
