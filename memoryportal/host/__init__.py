"""The machine that a process runs on: its home folder and its log."""
