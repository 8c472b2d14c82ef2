"""The .ncz container: a zip of one JSON document and the .npy arrays that it names.

docs/model-files.md describes the format. Reading runs no code from the file.
"""

import json
import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, NoReturn

import numpy as np
from numpy.lib import format as npy

from neurocomp.core.checks import Array
from neurocomp.core.codebook import Codebook
from neurocomp.core.files import replacing
from neurocomp.core.lattice import Lattice
from neurocomp.core.sparse import SparseTable, is_sparse
from neurocomp.errors import ModelFileError

FORMAT_VERSION = 1
DOCUMENT = "model.json"
LARGEST_DOCUMENT = 1 << 26
LARGEST_EXPANSION = 100  # of a large file that has been compressed

type Path = str | os.PathLike[str]


@dataclass(frozen=True)
class UnsavedFunction:
    """Stands where a model had a Python function as a parameter, since files hold no code."""

    name: str

    def __call__(self, *arguments: Any) -> NoReturn:
        raise ValueError(
            f"The function {self.name!r} was not saved with the model. To train further, pass it "
            "again with set_params."
        )


def write(path: Path, document: dict[str, Any]) -> None:
    arrays: dict[str, Array] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [encode(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": encode(list(value))}
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {"dict": {key: encode(item) for key, item in value.items()}}
        if isinstance(value, Codebook):
            return {"codebook": encode(value.__getstate__())}
        if isinstance(value, Lattice):
            return {"lattice": encode(value.recipe)}
        if is_sparse(value):
            rows = value.tocsr()
            return {"sparse": encode([rows.data, rows.indices, rows.indptr, rows.shape])}
        if callable(value):
            name = value.name if isinstance(value, UnsavedFunction) else type(value).__name__
            return {"function": getattr(value, "__name__", name)}
        if not hasattr(value, "__array__"):
            raise TypeError(f"A model file cannot hold a {type(value).__name__}.")
        if (array := np.asarray(value)).dtype == object:
            return {"objects": encode(array.tolist())}
        arrays[name := f"{len(arrays)}.npy"] = array
        return {"array": name}

    encoded = {key: encode(value) for key, value in document.items()}
    text = json.dumps({"format": FORMAT_VERSION, **encoded}, indent=1)
    if len(text) > LARGEST_DOCUMENT:
        raise ValueError(f"The model's names and labels exceed {LARGEST_DOCUMENT:,} bytes.")
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DOCUMENT), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


class Reader:
    """An open model file. `document` is its JSON, whose values `decode` brings to life."""

    def __init__(self, archive: zipfile.ZipFile, file_size: int) -> None:
        self.archive = archive
        self.allowance = LARGEST_DOCUMENT + LARGEST_EXPANSION * file_size
        # Parsed, JSON can take 25 times its length.
        limit = min(LARGEST_DOCUMENT, (1 << 20) + LARGEST_EXPANSION * file_size)
        if archive.getinfo(DOCUMENT).file_size > limit:
            raise ValueError(f"its {DOCUMENT} is larger than {limit:,} bytes")
        with open_member(archive, DOCUMENT) as member:
            self.document = json.loads(member.read(limit))
        if (version := self.document["format"]) > FORMAT_VERSION:
            raise ValueError(
                f"it has format version {version}, from a newer neurocomp; this one reads up to "
                f"version {FORMAT_VERSION}"
            )

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((tag, content),) = value.items()
        match tag:
            case "float":
                return float(content)
            case "tuple":
                return tuple(self.decode(content))
            case "dict":
                return {key: self.decode(item) for key, item in content.items()}
            case "codebook":
                return Codebook(**self.decode(content))
            case "lattice":
                return Lattice.from_recipe(self.decode(content))
            case "sparse":
                from scipy.sparse import csr_array

                *arrays, shape = self.decode(content)
                return SparseTable.checked(csr_array(tuple(arrays), shape)).matrix
            case "function":
                return UnsavedFunction(content)
            case "objects":
                return np.array(self.decode(content), object)
            case "array":
                return self._array(content)
        raise ValueError(f"it holds a value of the unknown kind {tag!r}")

    def _array(self, name: str) -> Array:
        size = self.archive.getinfo(name).file_size
        self.allowance -= size
        if self.allowance < 0:
            raise ValueError("its arrays are far larger than the file")
        with open_member(self.archive, name) as member:
            check_npy(member, size, name)
            array = npy.read_array(member, allow_pickle=False)
            if member.read(1):  # zipfile compares the checksum only at the end
                raise ValueError(f"{name} has more data than its shape takes")
        if array.dtype.kind == "c":
            raise ValueError(f"{name} holds complex numbers")
        return array.astype(array.dtype.newbyteorder("="), copy=False)


def open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """Only under these two methods does zipfile unpack no more than is asked for."""
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed by another method than Deflate")
    return archive.open(name)


def check_npy(file: IO[bytes], size: int, name: str) -> None:
    """Refuse a .npy file of `size` bytes that declares more, before memory is taken for it."""
    is_short = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise ValueError(f"{name} holds pickled objects")
    if math.prod(shape) * max(1, dtype.itemsize) > size - file.tell():
        raise ValueError(f"{name} declares a shape, {shape}, that its data does not fill")
    file.seek(0)


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    """Open a model file. Whatever then goes wrong becomes an error that names the file."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield Reader(archive, os.fstat(file.fileno()).st_size)
        except Exception as error:
            reason = str(error).rstrip(".")
            if type(error) is not ValueError:
                reason = f"it is damaged, or not a neurocomp model ({reason})"
            raise ModelFileError(f"Cannot open {os.fspath(path)}: {reason}.") from error


def read_codebook(path: Path) -> Codebook:
    with reading(path) as reader:
        codebook = reader.decode(reader.document["state"]["dict"].get("codebook_"))
        if not isinstance(codebook, Codebook):
            raise ValueError("it holds no codebook")
        return codebook
