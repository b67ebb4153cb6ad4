"""The turns that memories cite."""
