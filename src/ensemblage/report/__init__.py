"""A plain account of a model, as one HTML file that works offline."""

from ensemblage.report.page import to_html, write

__all__ = ["to_html", "write"]
