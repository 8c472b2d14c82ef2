"""A network as the document of a model file, and back."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from neurocomp import __version__, registry
from neurocomp.core import archive
from neurocomp.networks.base import learnt


def as_document(model: Any) -> dict[str, Any]:
    name = registry.name_of_network(type(model))
    check_is_fitted(model)
    state = learnt(vars(model))
    parameters = model.get_params(deep=False)
    if isinstance(parameters.get("random_state"), np.random.Generator | np.random.RandomState):
        parameters["random_state"] = state.get("seed_")  # what the fit drew from it
    if getattr(model, "_scales_out", False):
        parameters.pop("device", None)  # the machine that opens the file may have none
    return {"neurocomp": __version__, "network": name, "parameters": parameters, "state": state}


def restore(model: Any, reader: archive.Reader) -> Any:
    state = reader.decode(reader.document["state"])
    vars(model).update(learnt(state))
    if hasattr(model, "_check_state"):
        model._check_state()
    return model
