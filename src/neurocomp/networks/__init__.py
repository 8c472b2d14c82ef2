"""The estimators, one family a file."""

from neurocomp.registry import hookimpl


@hookimpl
def neurocomp_networks() -> dict[str, type]:
    from neurocomp.networks.som import SOM

    return {"som": SOM}
