"""Measurements, each a ratio within one run. `./run bench --help` lists them."""
