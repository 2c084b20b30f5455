"""Reading a metabolic model."""

from pathlib import Path
from typing import Any

from emlib.network.model import Network


def read_network(source: Any) -> Network:
    """Read a model from an SBML file, or take it from a ``cobra.Model``."""
    import cobra

    if isinstance(source, str | Path):
        source = cobra.io.read_sbml_model(str(source))
    return Network.from_cobra(source)
