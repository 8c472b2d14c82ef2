"""The ``neurocomp`` command."""

import warnings
from collections.abc import Sequence

from neurocomp.cli import messages

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    try:
        from neurocomp.cli.app import app

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: messages.warn(str(message))
            app(arguments, prog_name="neurocomp")
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (ValueError, TypeError, OSError, MemoryError, OverflowError, ImportError) as error:
        messages.fail(error)
        return 1
    return 0
