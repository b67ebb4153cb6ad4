#!/usr/bin/env python
"""Django's own commands, with the database running. The same as `./run manage`."""

import sys

from memoryportal.cli.main import main

if __name__ == "__main__":
    main(["manage", *sys.argv[1:]])
