"""Finds plugins, and keeps one that is broken from stopping the others."""

import threading
import warnings
from functools import cache
from importlib import import_module, metadata
from typing import Any

import pluggy

from neurocomp.core.checks import check_choice
from neurocomp.errors import PluginError
from neurocomp.registry import hooks

_SINGULAR = {
    "topologies": "topology",
    "neighbourhoods": "neighbourhood",
    "schedules": "schedule",
    "networks": "network",
}
KINDS = tuple(_SINGULAR)
_BUILT_IN = [f"neurocomp.registry.{kind}" for kind in KINDS[:3]] + ["neurocomp.networks"]

_lock = threading.RLock()  # a plugin may use the registry while it is being imported
_manager = pluggy.PluginManager("neurocomp")
_manager.add_hookspecs(hooks)


def _load_installed() -> None:
    with _lock:
        if _manager.has_plugin(_BUILT_IN[0]):
            return
        for module in _BUILT_IN:
            _add(import_module(module), module)
        for entry in metadata.entry_points(group="neurocomp"):
            try:
                _add(entry.load(), entry.name)
            except Exception as error:
                _warn(entry.name, f"could not be loaded: {error!r}")


def _warn(plugin: str, problem: str) -> None:
    warnings.warn(f"The neurocomp plugin {plugin!r} {problem}", RuntimeWarning, stacklevel=2)


def _add(plugin: object, name: str) -> None:
    if _manager.is_registered(plugin):
        return
    while _manager.has_plugin(name):
        name += "'"
    try:
        _manager.register(plugin, name)
        _manager.check_pending()
        if not _manager.get_hookcallers(plugin):
            raise PluginError(f"The plugin {name!r} has no function marked with @nc.hookimpl.")
    except Exception:
        _manager.unregister(name=name)
        raise
    finally:
        _claims.cache_clear()


def _remove(plugin: object) -> None:
    if plugin is not None and _manager.is_registered(plugin):
        _manager.unregister(plugin)
    _claims.cache_clear()


def _offered(hook: pluggy.HookImpl) -> dict[str, Any]:
    offered = hook.function()
    if not isinstance(offered, dict) or not all(
        isinstance(name, str) and callable(value) for name, value in offered.items()
    ):
        raise PluginError(f"{hook.function.__name__} must return a dict of callables by name.")
    return offered


def _hooks(kind: str) -> list[pluggy.HookImpl]:
    return getattr(_manager.hook, f"neurocomp_{check_choice(kind, 'kind', KINDS)}").get_hookimpls()


@cache
def _claims(kind: str) -> dict[str, dict[str, Any]]:
    """For each name, what each plugin that claims it offers."""
    _load_installed()
    claims: dict[str, dict[str, Any]] = {}
    for hook in _hooks(kind):
        plugin = "built-in" if hook.plugin_name in _BUILT_IN else hook.plugin_name
        try:
            for name, value in _offered(hook).items():
                claims.setdefault(name, {})[plugin] = value
        except Exception as error:
            _warn(plugin, f"failed to list its {kind}: {error!r}")
    return claims


def register(plugin: object, name: str | None = None) -> None:
    """Add a module, or any object, whose functions are marked with `hookimpl`."""
    name = name or getattr(plugin, "__name__", type(plugin).__name__)
    with _lock:
        _load_installed()
        try:
            _add(plugin, name)
            for kind in KINDS:
                for hook in _hooks(kind):
                    for offered in _offered(hook) if hook.plugin is plugin else ():
                        resolve(kind, offered)
        except Exception as error:
            _remove(plugin)
            raise PluginError(f"Cannot register the plugin {name!r}: {error}") from error


def unregister(plugin: object) -> None:
    """Remove a plugin, given itself or its name."""
    with _lock:
        _load_installed()
        _remove(_manager.get_plugin(plugin) if isinstance(plugin, str) else plugin)


def available(kind: str) -> dict[str, str]:
    """Every name of one of `KINDS`, with the plugin that it comes from."""
    return {name: ", ".join(plugins) for name, plugins in _claims(kind).items()}


def resolve(kind: str, name: str) -> Any:
    """The function or class with this name."""
    claims = _claims(kind)
    plugins = claims[check_choice(name, _SINGULAR[kind], claims)]
    if len(plugins) > 1:
        owners = " and ".join(map(repr, plugins))
        raise PluginError(f"The {_SINGULAR[kind]} {name!r} is claimed by both {owners}.")
    return next(iter(plugins.values()))


def name_of_network(network: type) -> str:
    """The name by which model files and the command line know this class."""
    for name, plugins in _claims("networks").items():
        if network in plugins.values():
            return name
    raise TypeError(
        f"{network.__name__} is not a registered network: list it in a neurocomp_networks hook."
    )
