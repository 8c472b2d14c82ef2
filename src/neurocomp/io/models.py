"""Saving and loading networks."""

from __future__ import annotations

from typing import Any

from neurocomp import __version__, registry
from neurocomp.core import archive
from neurocomp.core.codebook import Codebook


def save(model: Any, path: archive.Path) -> None:
    """Write a fitted network, or a Codebook, to a file. A failure leaves any earlier file whole."""
    if isinstance(model, Codebook):
        state = {"codebook_": model}
        document = {"neurocomp": __version__, "network": None, "parameters": {}, "state": state}
    else:
        from neurocomp.networks.documents import as_document

        document = as_document(model)
    archive.write(path, document)


def load(path: archive.Path) -> Any:
    """Read what `save` wrote. No code in the file is run."""
    with archive.reading(path) as reader:
        if (name := reader.document["network"]) is None:
            return archive.read_codebook(path)
        from neurocomp.networks.documents import restore

        model = registry.resolve("networks", name)(**reader.decode(reader.document["parameters"]))
        return restore(model, reader)
