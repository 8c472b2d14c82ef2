"""The errors that neurocomp names. Each is a ValueError."""


class DivergenceError(ValueError):
    """Training made the weights infinite or NaN."""


class ModelFileError(ValueError):
    """A file is not a model that this version can open."""


class PluginError(ValueError):
    """A plugin, or a function given in place of one, broke its contract."""
