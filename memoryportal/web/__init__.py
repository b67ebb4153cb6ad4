"""The pages: parse, call one function, present."""
