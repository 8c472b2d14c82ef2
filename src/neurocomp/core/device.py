"""The search and the batch sums through PyTorch, for a GPU.

Matrix products only screen: in float32, then for the close calls in float64. The rows that are
still in doubt, and those with gaps, go to the compiled search, so the winners are its winners.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from neurocomp.core.checks import Array
from neurocomp.core.elsewhere import import_extra
from neurocomp.core.rows import Rows, contiguous
from neurocomp.core.search import Search

torch = import_extra("torch", "gpu", "A device")
Tensor = Any

BLOCK_SCORES = 1 << 26  # rows times (units and features): at most about 1 GB of working memory


def find_device(name: Any) -> Any:
    if name == "torch-cpu":
        return torch.device("cpu")
    kind, _, number = str(name).partition(":")
    if kind != "cuda" or not (number or "0").isdecimal():
        raise ValueError(
            f"Unknown device {name!r}. The choices are: cpu, cuda, cuda:N, torch-cpu, or None."
        )
    if int(number or 0) >= (count := torch.cuda.device_count()):
        raise ValueError(
            f"device is {name!r}, but PyTorch finds {count or 'no'} CUDA GPU(s) here. Use "
            "device=None for the processor."
        )
    return torch.device(name)


class TensorTable:
    """A tensor whose slices are NumPy arrays, so that the checks read it a block at a time."""

    def __init__(self, tensor: Tensor) -> None:
        if tensor.layout != torch.strided or tensor.is_complex():
            raise TypeError("X must be a dense tensor of real numbers.")
        self.tensor, self.shape = tensor.detach(), tuple(tensor.shape)
        is_narrow = tensor.is_floating_point() and tensor.dtype != torch.float64
        self.dtype = np.dtype(np.float32 if is_narrow else np.float64)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Array) -> Array:
        chosen = self.tensor[rows if isinstance(rows, slice) else torch.tensor(rows)]
        return chosen.to("cpu", getattr(torch, self.dtype.name)).numpy()

    def part(self, rows: slice) -> TensorTable:
        return TensorTable(self.tensor[rows])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.array(self[:], dtype)


def _upload(table: Any, rows: slice, device: Any) -> Tensor:
    if isinstance(table, TensorTable):
        return table.tensor[rows].to(device, getattr(torch, table.dtype.name))
    dtype = np.dtype(np.float32 if table.dtype == np.float32 else np.float64)
    return torch.tensor(contiguous(table[rows], dtype), device=device)


class DeviceSearch:
    def __init__(self, search: Search, device: Any, n_jobs: int | None, gaps: bool) -> None:
        metric, weights = search.metric, search.weights
        if metric.kind not in ("euclidean", "cosine"):
            raise ValueError(
                f"A device serves the euclidean and cosine metrics, not {metric.name!r}. Use "
                "device='cpu'."
            )
        self.search, self.device, self.n_jobs, self.gaps = search, device, n_jobs, gaps
        self.by_angle = metric.kind == "cosine"
        self.block_rows = max(1, BLOCK_SCORES // (len(weights) + 4 * weights.shape[1]))
        self.factors = torch.tensor(metric.factors, device=device)
        units = self._directed(torch.tensor(weights, dtype=torch.float64, device=device))
        # A zero unit is at right angles to every row, as if it had a dimension of its own.
        is_zero, units = units.isnan().any(dim=1), units.nan_to_num()
        self.centre = units.mean(dim=0)
        self.stretch = 1 if self.by_angle else self.factors
        self.size = float(((units - self.centre) * self.stretch).abs().max()) or 1.0
        self.units = (units - self.centre) * self.stretch / self.size
        self.lifts = is_zero.double() / self.size / self.size
        self.norms = self.units.square().sum(dim=1) + self.lifts
        self.precisions = [torch.float32] * _keeps_float32(device) + [torch.float64]

    def _directed(self, rows: Tensor) -> Tensor:
        if not self.by_angle:
            return rows
        rows = rows * self.factors
        rows = rows / rows.abs().amax(dim=1, keepdim=True)  # so that the squares stay in range
        return rows / rows.norm(dim=1, keepdim=True)

    def _screen(self, points: Tensor, k: int, dtype: Any) -> tuple[Tensor, Tensor]:
        """The `k` best units, and whether rounding cannot have changed them or their order."""
        scores = torch.addmm(
            self.norms.to(dtype), points.to(dtype), self.units.to(dtype).T, alpha=-2
        )
        best, units = scores.topk(min(k + 1, len(self.units)), largest=False)
        reach = points.norm(dim=1) + self.norms.max().sqrt()
        # Directions were rounded before they were centred.
        slack = 8 * torch.finfo(torch.float64).eps * reach / self.size * self.by_angle
        bound = (points.shape[1] + 8) * (2 * torch.finfo(dtype).eps * reach.square() + slack)
        is_apart = (best.diff(dim=1) > bound[:, None]).all(dim=1)
        return units[:, :k], is_apart & best.isfinite().all(dim=1)

    def block(self, rows: Tensor, k: int, measures: bool) -> tuple[Tensor, Tensor | None]:
        points = (self._directed(rows.double()) - self.centre) * self.stretch / self.size
        units, is_sure = self._screen(points, k, self.precisions[0])
        doubtful = (~is_sure).nonzero()[:, 0]
        for dtype in self.precisions[1:]:
            units[doubtful], is_sure = self._screen(points[doubtful], k, dtype)
            doubtful = doubtful[~is_sure]
        distances = None
        if measures:
            squares = [
                (points - self.units[u]).square().sum(dim=1) + self.lifts[u] for u in units.T
            ]
            distances = torch.stack(squares, dim=1).sqrt() * self.size
            distances = distances.square() / 2 if self.by_angle else distances
        if len(doubtful):
            settled = self.search.nearest(rows[doubtful].cpu().numpy(), k, self.n_jobs, self.gaps)
            for found, exact in zip((units, distances), settled, strict=True):
                if found is not None:
                    found[doubtful] = torch.tensor(exact, device=self.device)
        return units, distances

    def look_up(self, table: Any, k: int | None) -> Any:
        """What `Codebook.nearest` gives, or with no `k` what `Codebook.winners` does."""
        units = np.empty((len(table), k or 1), np.intp)
        distances = np.empty((len(table), k or 0))
        for start in range(0, len(table), self.block_rows):
            rows = slice(start, start + self.block_rows)
            found, lengths = self.block(_upload(table, rows, self.device), k or 1, bool(k))
            units[rows] = found.cpu().numpy()
            if lengths is not None:
                distances[rows] = lengths.cpu().numpy()
        return (units, distances) if k else units[:, 0]


def _keeps_float32(device: Any) -> bool:
    """Whether products keep every bit, which a program can trade for speed in several ways."""
    values = torch.full((256, 256), 1 + 2**-22, dtype=torch.float32, device=device)
    product = values @ torch.eye(256, dtype=torch.float32, device=device)
    return product.dtype == values.dtype and bool((product == values).all())


class DeviceRows(Rows):
    """Rows whose epochs run on a device. They stay there if they fit in half its free memory."""

    block_bytes = 1 << 25

    def __init__(self, device: Any, table: Any, *arguments: Any) -> None:
        super().__init__(table, *arguments)
        self.device = device

    def _uploads(self) -> Iterator[tuple[Tensor, Tensor]]:
        is_there = isinstance(self.table, TensorTable) and self._kept is None
        for start in range(0, len(self), self.block_rows):
            rows = slice(start, stop := min(start + self.block_rows, len(self)))
            table, part = (
                (self.table, rows) if is_there else (self._block(start, stop), slice(None))
            )
            weights = np.ones(stop - start) if self.weights is None else self.weights[rows]
            yield _upload(table, part, self.device), torch.tensor(weights, device=self.device)

    @cached_property
    def _resident(self) -> Iterable[tuple[Tensor, Tensor]] | None:
        size = len(self) * (self.n_features * self.dtype.itemsize + 8)
        room = torch.cuda.mem_get_info(self.device)[0] if self.device.type == "cuda" else 1 << 27
        return list(self._uploads()) if 2 * size < room else None

    def sum_by_winner(self, search: Search, report: Callable[[int], None]) -> Array:
        """In the layout of `batch.DenseSums.total`."""
        finder = DeviceSearch(search, self.device, self.n_jobs, self.has_gaps)
        width = self.n_features * (1 + self.has_gaps) + 1
        sums = torch.zeros((len(search.weights), width), dtype=torch.float64, device=self.device)
        for block in self._resident or self._uploads():
            for rows, weights in zip(*(x.split(finder.block_rows) for x in block), strict=True):
                cells = [rows.nan_to_num(), ~rows.isnan()] if self.has_gaps else [rows]
                terms = torch.cat([*cells, torch.ones_like(weights)[:, None]], dim=1)
                units = finder.block(rows, 1, False)[0][:, 0]
                # On CUDA this adds in a fixed order, which `index_add_` does not.
                sums.index_put_((units,), terms * weights[:, None], accumulate=True)
                report(len(rows))
        return sums.cpu().numpy()
