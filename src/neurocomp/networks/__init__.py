"""The estimators, one family a file."""

from neurocomp.registry import hookimpl


@hookimpl
def neurocomp_networks() -> dict[str, type]:
    from neurocomp.networks.adaptive_vq import AdaptiveVQ
    from neurocomp.networks.counter_propagation import CounterPropagation
    from neurocomp.networks.fuzzy import FuzzyART, FuzzyARTMAP
    from neurocomp.networks.gas import NeuralGas
    from neurocomp.networks.glvq import GLVQ
    from neurocomp.networks.growing_gas import GrowingNeuralGas
    from neurocomp.networks.hamming import HammingNet
    from neurocomp.networks.local_linear import LocalLinearMap
    from neurocomp.networks.lvq import LVQ
    from neurocomp.networks.moments import RunningMoments
    from neurocomp.networks.neuron import HebbianNeuron
    from neurocomp.networks.quantization import CompetitiveLearning
    from neurocomp.networks.resonance import ART1, ART2A
    from neurocomp.networks.sanger import Sanger
    from neurocomp.networks.som import SOM
    from neurocomp.networks.supervised_som import SOMClassifier, SOMRegressor

    return {
        "som": SOM,
        "local-linear-map": LocalLinearMap,
        "som-classifier": SOMClassifier,
        "som-regressor": SOMRegressor,
        "counter-propagation": CounterPropagation,
        "glvq": GLVQ,
        "lvq": LVQ,
        "growing-neural-gas": GrowingNeuralGas,
        "neural-gas": NeuralGas,
        "competitive": CompetitiveLearning,
        "adaptive-vq": AdaptiveVQ,
        "art1": ART1,
        "art2a": ART2A,
        "fuzzy-art": FuzzyART,
        "fuzzy-artmap": FuzzyARTMAP,
        "moments": RunningMoments,
        "hebbian": HebbianNeuron,
        "sanger": Sanger,
        "hamming": HammingNet,
    }
