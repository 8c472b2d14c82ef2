"""Topologies, neighbourhoods, schedules and networks by name, built in or from plugins."""

from neurocomp.registry.hooks import hookimpl
from neurocomp.registry.manager import (
    KINDS,
    available,
    name_of_network,
    register,
    resolve,
    unregister,
)

__all__ = ["KINDS", "available", "hookimpl", "name_of_network", "register", "resolve", "unregister"]
