"""`python -m emlib` is the `emlib` command."""

import sys

from emlib.cli import main

if __name__ == "__main__":
    sys.exit(main())
