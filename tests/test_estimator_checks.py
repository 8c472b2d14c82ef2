"""scikit-learn's own checks, on every built-in network."""

from importlib import import_module
from pathlib import Path

import pytest
from sklearn.utils import estimator_checks as checks

import neurocomp as nc
from neurocomp.registry import available, resolve

DEFAULTS = [resolve("networks", name)() for name in available("networks")]
VARIANTS = [nc.SOM(algorithm="online", n_steps=500)]


def expected_failures(network):
    """A family's tests list in UNMET_CHECKS, by class, the checks that cannot apply and why."""
    unmet = {}
    for path in Path(__file__).parent.glob("test_*.py"):
        unmet |= getattr(import_module(path.stem), "UNMET_CHECKS", {}).get(type(network), {})
    if getattr(network, "algorithm", None) == "online":
        reason = "In online training a weight lengthens one step, where repeats would add steps."
        for layout in ("dense", "sparse"):
            unmet[f"check_sample_weight_equivalence_on_{layout}_data"] = reason
    return unmet


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@checks.parametrize_with_checks(DEFAULTS + VARIANTS, expected_failed_checks=expected_failures)
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("network", DEFAULTS, ids=repr)
def test_feature_names(network):
    name = type(network).__name__
    checks.check_dataframe_column_names_consistency(name, network)
    if hasattr(network, "transform"):
        checks.check_transformer_get_feature_names_out(name, network)
        checks.check_transformer_get_feature_names_out_pandas(name, network)
        checks.check_set_output_transform_pandas(name, network)
