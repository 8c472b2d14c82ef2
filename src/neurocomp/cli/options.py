"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from neurocomp.cli import values

Data = Annotated[
    Path, Argument(metavar="DATA", help="A table: CSV, Parquet, Excel, .npy, FCS, libsvm, ...")
]
Map = Annotated[
    Path, Argument(metavar="MAP", help="A model file written by fit, or a .cod or .wts.")
]
Separator = Annotated[
    str | None, Option(metavar="CHAR", help="One character, tab or space. Detected by default.")
]
Decimal = Annotated[
    str | None, Option(metavar="MARK", help="The decimal mark, . or , (detected by default).")
]
HeaderRow = Annotated[
    int | None,
    Option(min=0, metavar="N", help="The row of column names; 0 for none. Detected by default."),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The code page, such as cp1252, if it is not Unicode.")
]
Worksheet = Annotated[
    str | None, Option(metavar="NAME", help="The sheet of an Excel file. The first by default.")
]
Features = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="The table's names for the map's features, in the map's order."),
]
Label = Annotated[
    str | None, Option(metavar="COL", help="The column of classes or targets, which is no feature.")
]
Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="Makes the run repeatable.")]
Shape = Annotated[
    Any,
    Option(
        parser=values.shape,
        metavar="ROWSxCOLS",
        help="Or one number for a line or ring. Sized from the data by default.",
    ),
]
