"""Put models, plugins and tables into words."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from neurocomp import instruction_set, registry
from neurocomp.cli.messages import counted
from neurocomp.io.table_columns import listed

if TYPE_CHECKING:
    import pandas as pd

    from neurocomp.io.tables import Table


def describe_columns(table: Table) -> list[str]:
    names, n_columns = list(getattr(table.features, "columns", [])), table.features.shape[1]
    used = (
        listed(names, limit=60) if names else f"sparse, with {counted(table.features.nnz, 'value')}"
    )
    lines = [f"Using {counted(n_columns, 'column')}: {used}"]
    by_reason: dict[str, list[str]] = {}
    for name, reason in table.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    lines += [f"Left out ({why}): {listed(group, limit=60)}" for why, group in by_reason.items()]
    if names and not table.has_header:
        lines.insert(0, "The table has no header row, so its columns are numbered")
    return lines


def describe_gaps(gaps: pd.DataFrame) -> str:
    rows = gaps.index[gaps.any(axis="columns")]
    columns = [f"{name} ({count:,})" for name, count in gaps.sum().items() if count]
    return (
        f"values are missing in {len(rows):,} of {counted(len(gaps), 'row')}, "
        f"first in row {rows[0]}: {listed(columns)}"
    )


def describe_size(model: Any) -> str:
    name = registry.name_of_network(type(model))
    if count := getattr(model, "n_categories_", 0):
        return f"{name} ({count:,} {'category' if count == 1 else 'categories'})"
    if not hasattr(model, "codebook_"):
        return str(name)
    shape = model.lattice_.shape if hasattr(model, "lattice_") else ()
    units = counted(model.codebook_.n_units, "unit")
    return f"{name} ({'x'.join(map(str, shape))}, {units})" if shape[1:] else f"{name} ({units})"


def describe_model(model: Any) -> list[str]:
    lines = [f"Network: {describe_size(model)}", f"Features: {model.n_features_in_:,}"]
    lines += [f"  {name}" for name in getattr(model, "feature_names_in_", [])]
    if hasattr(model, "classes_"):
        lines.append(f"Classes: {listed(list(map(str, model.classes_)), limit=60)}")
    if len(history := getattr(model, "history_", [])):
        lines.append(
            f"Training: {counted(len(history), 'epoch')}, "
            f"error {history[0]:.4g} in the first and {history[-1]:.4g} in the last"
        )
    lines.append("Parameters:")
    for name, value in model.get_params(deep=False).items():
        if value is not None and name != "verbose":
            shown = f"array of shape {value.shape}" if isinstance(value, np.ndarray) else value
            lines.append(f"  {name}: {shown}")
    return lines


def describe_plugins() -> list[str]:
    lines = []
    for kind in registry.KINDS:
        providers = registry.available(kind)
        width = max(map(len, providers), default=0)
        lines.append(f"{kind.capitalize()}:")
        lines += [f"  {name:{width}}  {plugin}" for name, plugin in sorted(providers.items())]
    return [*lines, f"Instruction set: {instruction_set()}"]
