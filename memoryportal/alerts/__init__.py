"""Rules that notice something unusual, and the delivery of what they notice."""
