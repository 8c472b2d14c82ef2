"""The estimators, one family a file."""

from neurocomp.registry import hookimpl


@hookimpl
def neurocomp_networks() -> dict[str, type]:
    from neurocomp.networks.gas import NeuralGas
    from neurocomp.networks.growing_gas import GrowingNeuralGas
    from neurocomp.networks.quantization import AdaptiveVQ, CompetitiveLearning
    from neurocomp.networks.som import SOM

    return {
        "som": SOM,
        "growing-neural-gas": GrowingNeuralGas,
        "neural-gas": NeuralGas,
        "competitive": CompetitiveLearning,
        "adaptive-vq": AdaptiveVQ,
    }
