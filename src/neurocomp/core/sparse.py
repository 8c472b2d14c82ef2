"""SciPy's sparse matrices, in the form that the drivers and kernels read."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def is_sparse(values: Any) -> bool:
    if type(values) is np.ndarray:
        return False
    module = sys.modules.get("scipy.sparse")  # if it is not imported, nobody has made one
    return module is not None and bool(module.issparse(values))


class SparseTable:
    """Compressed rows that slice as an array does, and become one under `np.asarray`."""

    ndim = 2

    def __init__(self, matrix: Any) -> None:
        self.matrix, self.shape, self.dtype = matrix, matrix.shape, matrix.dtype
        self.size = self.shape[0] * self.shape[1]

    @classmethod
    def checked(cls, values: Any) -> SparseTable:
        matrix = sys.modules["scipy.sparse"].csr_array(values.tocsr())
        matrix.check_format(full_check=True)
        if matrix.shape[1] >= 1 << 31:
            raise ValueError(f"{matrix.shape[1]:,} features are more than the limit of 2^31.")
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return cls(matrix)

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, rows: slice | Array) -> SparseTable:
        return SparseTable(self.matrix[rows])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self.matrix.toarray(), dtype)

    @property
    def row_size(self) -> float:
        """The mean count of stored values in a row."""
        return float(self.matrix.nnz / len(self))

    @property
    def is_thin(self) -> bool:
        """Whether working on the stored values alone beats the dense kernels."""
        return 8 * self.row_size < self.shape[1]

    def arrays(self) -> tuple[Array, Array, Array]:
        """The values, their columns, and where each row starts."""
        matrix = self.matrix
        return (
            np.ascontiguousarray(matrix.data, np.float64),
            np.ascontiguousarray(matrix.indices, np.int32),
            np.ascontiguousarray(matrix.indptr, np.intp),
        )
