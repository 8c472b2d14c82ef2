"""``python -m neurocomp`` is the ``neurocomp`` command."""

import sys

from neurocomp.cli import main

if __name__ == "__main__":
    sys.exit(main())
