"""Saving and loading networks."""

import os
import re
from importlib import import_module
from typing import Any

from neurocomp import __version__, registry
from neurocomp.core import archive
from neurocomp.core.codebook import Codebook
from neurocomp.io.sources import format_suffix

# Other tools' formats by suffix, as functions in this package. Any other suffix means .ncz.
_READERS = {".cod": "som_pak.read_cod", ".wts": "esom.read_wts"}
WRITERS = {
    ".cod": "som_pak.write_cod",
    ".wts": "esom.write_wts",
    ".umx": "esom.write_umx",
    ".onnx": "onnx.write_onnx",
    ".h": "c_header.write_c_header",
}


def _function(name: str) -> Any:
    module, function = name.split(".")
    return getattr(import_module(f"neurocomp.io.{module}"), function)


def _starts_as_cod(path: archive.Path) -> bool:
    """SOM_PAK's users give their maps any name."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return re.match(rb"\s*\d+\s+(hexa|rect|lvq)\s", file.read(64)) is not None


def save(model: Any, path: archive.Path) -> None:
    """Write a fitted network, or a Codebook, to a file. A failure leaves any earlier file whole.

    The suffixes .cod, .wts and .umx choose the formats of SOM_PAK and ESOM; .onnx and .h
    export the lookup for a host with no Python.
    """
    if isinstance(path, str | os.PathLike) and (
        writer := WRITERS.get(suffix := format_suffix(path))
    ):
        if not isinstance(getattr(model, "codebook_", model), Codebook):
            raise ValueError(f"A {suffix} file holds prototypes, and this model has none.")
        _function(writer)(model, path)
        return
    if isinstance(model, Codebook):
        state = {"codebook_": model}
        document = {"neurocomp": __version__, "network": None, "parameters": {}, "state": state}
    else:
        from neurocomp.networks.documents import as_document

        document = as_document(model)
    archive.write(path, document)


def load(path: archive.Path) -> Any:
    """Read what `save` wrote, or another tool's .cod or .wts file. No code in the file is run."""
    if foreign_reader := _READERS.get(".cod" if _starts_as_cod(path) else format_suffix(path)):
        return _function(foreign_reader)(path)
    with archive.reading(path) as reader:
        if (name := reader.document["network"]) is None:
            return archive.read_codebook(path)
        from neurocomp.networks.documents import restore

        model = registry.resolve("networks", name)(**reader.decode(reader.document["parameters"]))
        return restore(model, reader)
