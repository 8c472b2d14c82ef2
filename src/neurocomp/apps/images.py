"""Image compression by vector quantization, of single pixels or of square blocks."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomp.core import archive
from neurocomp.core.checks import Array, check_count
from neurocomp.core.codebook import Codebook
from neurocomp.core.rows import spread_out
from neurocomp.networks.quantization import CompetitiveLearning

MOST_CODES = 1 << 16
LARGEST_BLOCK = 32


@dataclass(frozen=True, eq=False)
class CompressedImage:
    """A codebook of small tiles, and the number of the tile that goes in each place.

    Attributes
    ----------
    tiles : uint8 array of shape (n_codes, block, block, n_channels)
    codes : array of shape (ceil(height / block), ceil(width / block))
    shape : tuple
        The image's.
    """

    tiles: Array
    codes: Array
    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        n_codes, block, *rest = self.tiles.shape
        height, width, *channels = (check_count(side, "each side") for side in self.shape)
        if not (
            self.tiles.dtype == np.uint8
            and 1 <= block <= LARGEST_BLOCK
            and rest == [block, *(channels or [1])]
            and self.codes.shape == (-(-height // block), -(-width // block))
            and self.codes.dtype.kind == "u"
            and self.codes.max() < n_codes
        ):
            raise ValueError("The tiles, the codes and the shape do not fit together.")

    @property
    def palette(self) -> Array:
        """The tiles' mean colours, (n_codes, n_channels): for single pixels, the palette."""
        return self.tiles.mean(axis=(1, 2)).round().astype(np.uint8)

    @property
    def bits_per_pixel(self) -> float:
        """What the codes and the tiles take as they are stored, with no entropy coding."""
        return 8 * (self.codes.nbytes + self.tiles.nbytes) / math.prod(self.shape[:2])

    def decode(self) -> Array:
        """The image, in its first shape."""
        mosaic = self.tiles[self.codes].swapaxes(1, 2)
        whole = mosaic.reshape(len(mosaic) * mosaic.shape[1], -1, mosaic.shape[-1])
        return whole[: self.shape[0], : self.shape[1]].reshape(self.shape)

    def encode(self, image: ArrayLike, *, n_jobs: int | None = None) -> CompressedImage:
        """Another image, made of the same tiles."""
        pixels = _check_image(image)
        blocks = _cut(pixels, self.tiles.shape[1])
        if blocks.shape[-1] != self.tiles.shape[-1]:
            raise ValueError(
                f"The image has {blocks.shape[-1]} channels, and the tiles {self.tiles.shape[-1]}."
            )
        return _encode(blocks, self.tiles, pixels.shape, n_jobs)

    def save(self, path: archive.Path) -> None:
        """Write a file that `load` reads."""
        archive.write(path, {"image": vars(self)})

    @classmethod
    def load(cls, path: archive.Path) -> CompressedImage:
        """Read what `save` wrote."""
        with archive.reading(path) as reader:
            if "image" not in reader.document:
                raise ValueError("it holds no compressed image")
            return cls(**reader.decode(reader.document["image"]))


def compress_image(
    image: ArrayLike,
    n_codes: int = 256,
    block: int = 4,
    *,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> CompressedImage:
    """Learn `n_codes` tiles of `block` by `block` pixels, and stand for each block by the nearest.

    `image` is uint8, of shape (height, width) or (height, width, n_channels). One with no more
    than `n_codes` different blocks comes back exactly.
    """
    pixels, n_codes = _check_image(image), check_count(n_codes, "n_codes", most=MOST_CODES)
    blocks = _cut(pixels, check_count(block, "block", most=LARGEST_BLOCK))
    rows = blocks.reshape(-1, blocks[0, 0].size)
    # A sample shows at once that a photograph has too many to keep them all.
    if len(tiles := _distinct(rows[spread_out(len(rows), 4 * n_codes)])) <= n_codes:
        tiles = _distinct(rows)
    if len(tiles) > n_codes:
        network = CompetitiveLearning(
            n_codes,
            n_steps=min(20 * len(rows), max(500_000, 100 * n_codes)),
            learning_rate=(0.1, 0.002),
            random_state=random_state,
            n_jobs=n_jobs,
        )
        tiles = network.fit(rows.astype(np.float32)).weights_.round().astype(np.uint8)
    return _encode(blocks, tiles.reshape(-1, *blocks.shape[2:]), pixels.shape, n_jobs)


def reduce_colours(
    image: ArrayLike, n_colours: int = 256, *, random_state: Any = None, n_jobs: int | None = None
) -> CompressedImage:
    """Learn a palette: `compress_image` with blocks of one pixel."""
    check_count(n_colours, "n_colours", most=MOST_CODES)
    return compress_image(image, n_colours, 1, random_state=random_state, n_jobs=n_jobs)


def psnr(image: ArrayLike, copy: ArrayLike) -> float:
    """The peak signal-to-noise ratio in dB; infinite for an exact copy."""
    first, second = _check_image(image), _check_image(copy)
    if first.shape != second.shape:
        raise ValueError(f"The images differ in shape: {first.shape} and {second.shape}.")
    error = np.square(first.astype(np.float32) - second).mean(dtype=np.float64)
    return 10 * math.log10(255**2 / error) if error else math.inf


def _check_image(image: ArrayLike) -> Array:
    if getattr(image, "mode", None) in ("P", "PA"):
        raise ValueError("This image holds a palette's numbers; pass image.convert('RGB').")
    pixels = np.asarray(image)
    if pixels.ndim not in (2, 3) or not pixels.size:
        raise ValueError(f"An image has a height, a width and any channels, not {pixels.shape}.")
    if pixels.dtype != np.uint8:
        raise ValueError(f"An image must be uint8, from 0 to 255, not {pixels.dtype}.")
    return pixels


def _cut(pixels: Array, block: int) -> Array:
    """(rows, cols, block, block, n_channels); the last pixels repeat to fill the edge's blocks."""
    height, width, channels = np.atleast_3d(pixels).shape
    margins = [(0, -height % block), (0, -width % block), (0, 0)]
    padded = np.pad(np.atleast_3d(pixels), margins, "edge")
    return padded.reshape(len(padded) // block, block, -1, block, channels).swapaxes(1, 2)


def _distinct(rows: Array) -> Array:
    whole_rows = np.ascontiguousarray(rows).view(f"V{rows.shape[1]}")
    parts = np.array_split(whole_rows, 1 + len(rows) // 500_000)  # Ctrl-C waits for a sort
    whole_rows = np.concatenate([np.unique(part) for part in parts])
    return np.unique(whole_rows).view(np.uint8).reshape(-1, rows.shape[1])


def _encode(
    blocks: Array, tiles: Array, shape: tuple[int, ...], n_jobs: int | None
) -> CompressedImage:
    book = Codebook(tiles.reshape(len(tiles), -1).astype(np.float32))
    codes = book.winners(blocks.reshape(-1, book.n_features), n_jobs=n_jobs)
    small = codes.astype(np.min_scalar_type(len(tiles) - 1))
    return CompressedImage(tiles, small.reshape(blocks.shape[:2]), shape)
