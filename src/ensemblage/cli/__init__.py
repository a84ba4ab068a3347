"""The command line: users' files in, models and predictions out."""

from ensemblage.cli.app import main

__all__ = ["main"]
