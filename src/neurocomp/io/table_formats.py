"""Tables that other libraries parse: NumPy, Parquet, FCS, Excel and libsvm."""

import csv
import io
import warnings
import zipfile
from typing import Any

import numpy as np
import pandas as pd

from neurocomp.core.archive import check_npy
from neurocomp.core.checks import Array
from neurocomp.io.sheet import Sheet, numbered
from neurocomp.io.sources import Source, check_unpacked_size, reading_with

MOST_SPARSE_FEATURES = 1 << 24


def read_npy(source: Source) -> Sheet:
    return npy_sheet(open_npy(source), 1)


def open_npy(source: Source) -> Array:
    with reading_with("numpy.lib.format", "NumPy") as npy, source.open() as file:
        check_npy(file, source.size, "it")
        is_plain = source.content is None
        array = npy.open_memmap(source.path, "r") if is_plain else npy.read_array(file)
    if array.ndim not in (1, 2):
        raise ValueError(f"the array has shape {array.shape}, not rows by columns")
    return array


def npy_sheet(array: Array, first_row: int) -> Sheet:
    dtype = np.uint8 if array.dtype == bool else array.dtype.newbyteorder("=")
    frame = pd.DataFrame(np.array(array, dtype, order="F"), copy=False)
    frame.index += first_row
    if array.dtype.names is None:
        frame.columns = numbered([""] * frame.shape[1])
    return Sheet.of(frame, has_header=array.dtype.names is not None)


def read_parquet(source: Source) -> Sheet:
    with reading_with("pyarrow.parquet", "Parquet") as parquet, source.open() as file:
        metadata = parquet.read_metadata(file)
        n_cells = sum(map(parquet_cells, map(metadata.row_group, range(metadata.num_row_groups))))
        source.check_cells(metadata.num_rows, n_cells // max(1, metadata.num_rows))
        frame = pd.read_parquet(file)
    return parquet_sheet(frame, 1)


def parquet_cells(row_group: Any) -> int:
    return sum(row_group.column(column).num_values for column in range(row_group.num_columns))


def parquet_sheet(frame: pd.DataFrame, first_row: int) -> Sheet:
    frame = frame.rename(columns=str)
    apart = dict.fromkeys(frame.select_dtypes("category"), "categorical")
    if frame.index.name or not isinstance(frame.index, pd.RangeIndex):
        n_levels, frame = frame.index.nlevels, frame.reset_index()
        apart |= dict.fromkeys(frame.columns[:n_levels], "the index")
    frame = frame.set_axis(pd.RangeIndex(first_row, first_row + len(frame)))
    return Sheet.of(pd.concat(map(_spread, dict(frame).values()), axis="columns"), apart=apart)


def _spread(cells: pd.Series) -> pd.Series | pd.DataFrame:
    """A column of vectors, such as embeddings, becomes a column for each component."""
    filled = cells.dropna() if cells.dtype == object else cells[:0]
    first = filled.iloc[0] if len(filled) else None
    if not isinstance(first, np.ndarray) or first.dtype.kind not in "iuf":
        return cells
    if filled.map(len).nunique() > 1:
        return cells
    names = [f"{cells.name}_{position + 1}" for position in range(len(first))]
    return pd.DataFrame(np.stack(list(filled)), filled.index, names).reindex(cells.index)


def read_fcs(source: Source) -> Sheet:
    with reading_with("flowio", "FCS") as flowio, source.open() as file:
        data = flowio.FlowData(file)
        events = data.as_array()
    markers = [marker.strip() for marker in data.pns_labels]
    names = [
        marker if marker and [*markers, *data.pnn_labels].count(marker) == 1 else channel
        for channel, marker in zip(data.pnn_labels, markers, strict=True)
    ]
    apart = {} if data.time_index is None else {names[data.time_index]: "the time of the event"}
    return Sheet.of(pd.DataFrame(events, columns=names), apart=apart)


def excel_as_text(source: Source, sheet: str | None, decimal: str | None) -> bytes:
    """One worksheet as tab-separated UTF-8, since it has titles and totals as text tables do."""
    with reading_with("python_calamine", "Excel") as calamine, source.open() as file:
        if zipfile.is_zipfile(file):
            members = zipfile.ZipFile(file).infolist()
            check_unpacked_size(sum(member.file_size for member in members), source.size)
        file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in (names := book.sheet_names):
            raise ValueError(f"no sheet is named {sheet!r}; the sheets are {', '.join(names)}")
        usual = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
        shown = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == usual]
        chosen = book.get_sheet_by_name(sheet or shown[0], load_merged_cells=False)
        source.check_cells(*(last + 1 for last in chosen.end or (0, 0)))
        rows = chosen.to_python(skip_empty_area=False)
    if sheet is None and len(shown) > 1:
        message = f"read the first of the sheets {', '.join(shown)}; --sheet chooses another"
        warnings.warn(message, stacklevel=4)

    def spell(cell: Any) -> Any:
        is_number = isinstance(cell, float)
        return repr(cell).removesuffix(".0").replace(".", decimal or ".") if is_number else cell

    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(spell, row) for row in rows)
    return text.getvalue().encode()


def read_libsvm(source: Source) -> tuple[Any, Array | None]:
    """The rows as a CSR array, and their labels. Index k is column k, whatever the lowest is."""
    from scipy.sparse import csr_array

    with reading_with("sklearn.datasets", "libsvm") as datasets, source.open() as file:
        start = next((line for line in file if line.strip() and not line.startswith(b"#")), b"0")
        has_labels = b":" not in start.split()[0]  # Somoclu writes none
        file.seek(0)
        lines = file if has_labels else io.BytesIO(b"".join(map(_with_label, file)))
        rows, labels = datasets.load_svmlight_file(lines, zero_based=True)
    if not rows.shape[0]:
        raise ValueError("there are no rows")
    if rows.shape[1] > MOST_SPARSE_FEATURES:
        raise ValueError(f"an index is beyond the limit of {MOST_SPARSE_FEATURES - 1:,}")
    return csr_array(rows), labels if has_labels else None


def _with_label(line: bytes) -> bytes:
    return line if line.startswith(b"#") else b"0 " + line
