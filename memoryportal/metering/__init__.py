"""What each request leaves behind in events, usage and charges, and how a person reads theirs."""
