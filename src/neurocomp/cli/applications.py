"""The applications' commands. Each imports its work when it runs, so that --help is quick."""

import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from neurocomp.cli import messages, values
from neurocomp.cli.messages import counted
from neurocomp.cli.options import Encoding, Output, Seed, Separator, Shape
from neurocomp.cli.outputs import PICTURE_SUFFIXES, check_outputs, check_suffix, writing
from neurocomp.core.files import replacing

LARGEST_IMAGE = 1 << 30

Picture = Annotated[Path, Argument(metavar="IMAGE", help="A PNG, JPEG, TIFF, ...")]


def tsp(
    data: Annotated[Path, Argument(metavar="CITIES", help="A TSPLIB .tsp file, or a table.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the stops, as CSV.")
    ] = None,
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the tour, as .png, .svg or .pdf.")
    ] = None,
    columns: Annotated[
        list[str] | None, Option(metavar="X,Y", help="A table's columns of coordinates.")
    ] = None,
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="euclidean, or great-circle for latitude then longitude."),
    ] = None,
    tries: Annotated[int | None, Option(min=1, metavar="N", help="Rings to try.")] = None,
    seed: Seed = None,
) -> None:
    """Find a short round trip through cities, by a ring of units."""
    check_outputs([output, picture], inputs=[data])
    check_suffix(picture, *PICTURE_SUFFIXES)

    from neurocomp.apps import solve_tsp
    from neurocomp.cli import showing
    from neurocomp.io.table_writer import write_csv

    cities, stops, own_metric = _read_cities(data, values.names(columns))
    tour = solve_tsp(cities, seed, metric=metric or own_metric, n_tries=tries)
    messages.say(f"Cities: {len(cities):,}", f"Length: {tour.length:,.10g} ({tour.metric})")
    if output:
        with writing(output) as file:
            write_csv(stops.iloc[tour.order], file)
    if picture:
        with writing(picture) as file:
            showing.draw(tour.plot, file, picture)


def _read_cities(data: Path, columns: list[str] | None) -> tuple[Any, Any, str]:
    """The coordinates, a table that describes each city, and the metric."""
    import pandas as pd

    from neurocomp.apps import read_tsplib
    from neurocomp.io.tables import read_table

    if data.suffix.lower() in (".tsp", ".atsp"):
        if columns:
            raise ValueError("--columns is for tables; a TSPLIB file has none")
        cities, metric = read_tsplib(data)
        stops = pd.DataFrame(cities).rename(columns=dict(enumerate("xyz"))).rename(columns=str)
        stops.insert(0, "city", stops.index + 1)
        return cities, stops, metric
    table = read_table(data, columns=columns)
    if not isinstance(cities := table.features, pd.DataFrame):
        raise ValueError(f"{data}: a sparse table cannot hold cities")
    if columns is None and cities.shape[1] != 2:
        found = ", ".join(cities.columns[:10])
        raise ValueError(f"{data}: name the coordinates with --columns; the numbers are in {found}")
    if len(gaps := cities.index[cities.isna().any(axis=1)]):
        raise ValueError(f"{data}: row {gaps[0]} lacks a coordinate")
    messages.say(f"Coordinates: {', '.join(cities.columns)}")
    return cities, table.others.join(cities), "euclidean"


def palette(
    image: Picture,
    output: Output,
    colours: Annotated[int, Option(min=1, max=256, metavar="N", help="Up to 256.")] = 256,
    seed: Seed = None,
) -> None:
    """Reduce an image to a learnt palette, and write it as an indexed PNG."""
    check_outputs([output], inputs=[image])
    check_suffix(output, ".png")

    from PIL import Image

    from neurocomp.apps import reduce_colours

    pixels = _read_image(image)
    packed = reduce_colours(pixels, colours, random_state=seed)
    indexed, table = Image.fromarray(packed.codes), packed.palette
    table = table.repeat(3, axis=1) if table.shape[1] == 1 else table
    indexed.putpalette(table.tobytes(), "RGBA"[: table.shape[1]])
    with replacing(output) as file:
        indexed.save(file, "PNG")
    _sum_up(pixels, packed, "colour", output)


def compress(
    image: Picture,
    output: Output,
    codes: Annotated[int, Option(metavar="N", help="Tiles to learn; 256 by default.")] = 256,
    block: Annotated[int, Option(metavar="N", help="A tile's side; 4 by default.")] = 4,
    seed: Seed = None,
) -> None:
    """Compress an image by block vector quantization, into a .ncq file."""
    check_outputs([output], inputs=[image])
    check_suffix(output, ".ncq")

    from neurocomp.apps import compress_image

    pixels = _read_image(image)
    packed = compress_image(pixels, codes, block, random_state=seed)
    packed.save(output)
    _sum_up(pixels, packed, "tile", output)


def decompress(
    packed: Annotated[Path, Argument(metavar="FILE", help="A file written by compress.")],
    output: Output,
) -> None:
    """Turn a .ncq file back into a PNG."""
    check_outputs([output], inputs=[packed])
    check_suffix(output, ".png")

    from PIL import Image

    from neurocomp.apps import CompressedImage

    image = CompressedImage.load(packed)
    if math.prod(image.shape) > LARGEST_IMAGE:
        raise ValueError(f"{packed}: it unpacks to more than the limit of {LARGEST_IMAGE:,} bytes")
    with writing(output) as file:
        Image.fromarray(image.decode()).save(file, "PNG")


def _read_image(path: Path) -> Any:
    import numpy as np
    from PIL import Image, ImageOps, UnidentifiedImageError

    with open(path, "rb") as file:
        try:
            image = ImageOps.exif_transpose(Image.open(file))
        except UnidentifiedImageError:
            raise ValueError(f"{path}: it is not an image in a known format") from None
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise ValueError(f"{path}: {error}") from None
    if image.mode[0] in "IF":
        raise ValueError(f"{path}: it has more than 8 bits a channel")
    opaque = "L" if image.mode in ("1", "L") else "RGB"
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else opaque))


def _sum_up(pixels: Any, packed: Any, noun: str, output: Path) -> None:
    from neurocomp.apps import psnr

    messages.say(
        f"{counted(len(packed.tiles), noun)}, PSNR {psnr(pixels, packed.decode()):.2f} dB",
        f"Wrote {output}, {counted(output.stat().st_size, 'byte')}",
    )


def documents(
    source: Annotated[
        Path, Argument(metavar="TEXTS", help="A folder of texts, a table, or embeddings as .npy.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="The HTML page to write.")
    ] = None,
    query: Annotated[
        list[str] | None, Option(metavar="WORDS", help="List the documents most like these words.")
    ] = None,
    text: Annotated[
        str | None, Option(metavar="COL", help="The column of texts; by default the longest.")
    ] = None,
    name: Annotated[str | None, Option(metavar="COL", help="The column of titles.")] = None,
    label: Annotated[str | None, Option(metavar="COL", help="The column of classes.")] = None,
    embeddings: Annotated[
        Path | None, Option(metavar="FILE", help="A .npy with a row for each text, to map instead.")
    ] = None,
    shape: Shape = None,
    regions: Annotated[int | None, Option(min=1, metavar="N", help="Regions to name.")] = None,
    seed: Seed = None,
    separator: Separator = None,
    header_row: Annotated[int, Option(min=0, metavar="N", help="1 by default; 0 for none.")] = 1,
    encoding: Encoding = None,
) -> None:
    """Map documents by their words, name the regions, and search them."""
    check_outputs([output], inputs=filter(None, [source, embeddings]))

    from neurocomp.apps import DocumentMap
    from neurocomp.io.tables import read_table
    from neurocomp.io.texts import read_folder, read_text_table

    texts = names = labels = None
    is_table = not source.is_dir() and source.suffix.lower() != ".npy"
    if not is_table and (text or name or label):
        raise ValueError("--text, --name and --label are for a table of texts")
    if is_table:
        texts, names, labels = read_text_table(
            source, text, name, label, separator=separator, header_row=header_row, encoding=encoding
        )
        messages.say(f"Texts: column {texts.name}")
    elif source.is_dir():
        texts, names, labels = read_folder(source, encoding)
    elif query or embeddings:
        raise ValueError("--query and --embeddings need a folder or a table of texts")
    else:
        embeddings = source
    vectors = None if embeddings is None else read_table(embeddings).features
    atlas = DocumentMap(shape, n_regions=regions, random_state=seed).fit(texts, embeddings=vectors)

    _describe(atlas)
    titles = atlas.openings_ if names is None else list(names)
    for words in query or []:
        matches = atlas.search(words)
        messages.say(f"{'Like' if len(matches.documents) else 'Nothing matches'} {words!r}")
        for document, unit, likeness in zip(*matches, strict=True):
            messages.say(f"  {likeness:.2f}  unit {unit}  {titles[document][:80]}")  # type: ignore[index]
    if output:
        with writing(output) as file:
            file.write(atlas.report(labels=labels, names=names, title=source.name).encode())


def _describe(atlas: Any) -> None:
    placed = atlas.units_[atlas.units_ >= 0]
    sides = "x".join(map(str, atlas.som_.lattice_.shape))
    messages.say(f"Mapped {counted(len(placed), 'document')} on {sides} units")
    if left_out := len(atlas.units_) - len(placed):
        messages.warn(f"left out {counted(left_out, 'document')} with nothing to compare")
    for region, words in enumerate(atlas.region_keywords_):
        size = counted(int((atlas.regions_[placed] == region).sum()), "document")
        messages.say(f"Region {region} ({size}): {', '.join(words)}".rstrip(": "))


COMMANDS = (tsp, palette, compress, decompress, documents)
