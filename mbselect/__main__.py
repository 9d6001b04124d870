"""Run the command line as ``python -m mbselect``."""

import sys

from ._cli import main

if __name__ == "__main__":
    sys.exit(main())
