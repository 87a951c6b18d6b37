"""Packages that export names without importing them, so that a command loads only what it uses."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def lazy_exports(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A module's `__getattr__`. `homes` gives, for each module, the names that come from it, separated by blanks."""
    modules = {name: module for module, names in homes.items() for name in names.split()}

    def export(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return getattr(import_module(modules[name], package), name)

    return export
