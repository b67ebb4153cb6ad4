"""What a text may be about, told by word lists and patterns. It is worked out when asked for, and never stored."""
