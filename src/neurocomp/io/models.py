"""Saving and loading networks."""

from __future__ import annotations

from typing import Any

import numpy as np

from neurocomp import __version__, registry
from neurocomp.core import archive
from neurocomp.core.codebook import Codebook


def save(model: Any, path: archive.Path) -> None:
    """Write a fitted network, or a Codebook, to a file. A failure leaves any earlier file whole."""
    if isinstance(model, Codebook):
        name, parameters, state = None, {}, {"codebook_": model}
    else:
        from sklearn.utils.validation import check_is_fitted

        from neurocomp.networks.base import is_learnt

        name = registry.name_of_network(type(model))
        check_is_fitted(model)
        state = {key: value for key, value in vars(model).items() if is_learnt(key)}
        parameters = model.get_params(deep=False)
        if isinstance(parameters.get("random_state"), np.random.Generator | np.random.RandomState):
            parameters["random_state"] = state.get("seed_")  # what the fit drew from it
    document = {"neurocomp": __version__, "network": name, "parameters": parameters, "state": state}
    archive.write(path, document)


def load(path: archive.Path) -> Any:
    """Read what `save` wrote. No code in the file is run."""
    with archive.reading(path) as reader:
        if (name := reader.document["network"]) is None:
            return archive.read_codebook(path)
        from neurocomp.networks.base import is_learnt

        model = registry.resolve("networks", name)(**reader.decode(reader.document["parameters"]))
        state = reader.decode(reader.document["state"])
        vars(model).update({key: value for key, value in state.items() if is_learnt(key)})
        if hasattr(model, "_check_state"):
            model._check_state()
        return model
