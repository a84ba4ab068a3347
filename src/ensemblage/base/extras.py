"""Libraries that come with one of the package's extras."""

from importlib import import_module
from typing import Any


def import_extra(module: str, extra: str) -> Any:
    """The module, or an error with the command that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        advice = f'Install the extra with pip install ".[{extra}]" in a clone of ensemblage.'
        raise ModuleNotFoundError(f"This needs {module}: {error}. {advice}", name=error.name) from error
