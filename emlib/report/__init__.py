"""Running the notebooks, and turning them into the book or a report."""

import sys


def skip_slow_import() -> None:
    """Save a second in a process of emlib's own.

    JupyterLab installs a grammar of addresses, which jsonschema then compiles at every import.
    No schema here uses it, and jsonschema does without it if it cannot be imported.
    """
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
