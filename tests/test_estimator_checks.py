"""scikit-learn's own checks, on every built-in network."""

from importlib import import_module
from pathlib import Path

import pytest
from sklearn.utils import estimator_checks as checks
from sklearn.utils import get_tags

import neurocomp as nc
from neurocomp.registry import available, resolve

DEFAULTS = [resolve("networks", name)() for name in available("networks")]
VARIANTS = [nc.SOM(algorithm="online", n_steps=500)]


# A family's tests list in UNMET_CHECKS, by class, the checks that cannot apply and why. Other
# modules are left alone: importing one that skips itself would skip all of these checks.
UNMET = [
    import_module(path.stem).UNMET_CHECKS
    for path in Path(__file__).parent.glob("test_*.py")
    if "\nUNMET_CHECKS =" in path.read_text("utf-8")
]


def expected_failures(network):
    unmet = {name: why for each in UNMET for name, why in each.get(type(network), {}).items()}
    # Counter-propagation has a unit for each of the check's few rows, so weights do not matter.
    is_online = getattr(network, "algorithm", None) == "online"
    if is_online and not isinstance(network, nc.CounterPropagation):
        reason = "In online training a weight lengthens one step, where repeats would add steps."
        for layout in ("dense", "sparse") if get_tags(network).input_tags.sparse else ("dense",):
            unmet[f"check_sample_weight_equivalence_on_{layout}_data"] = reason
    return unmet


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@checks.parametrize_with_checks(DEFAULTS + VARIANTS)
def test_common_checks(estimator, check, request):
    if reason := expected_failures(estimator).get(check.func.__name__):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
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
