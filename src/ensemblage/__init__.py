"""Ensemble learning for tables."""
