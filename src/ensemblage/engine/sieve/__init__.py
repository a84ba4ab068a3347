"""Prediction with many small trees, on sets of rows in which a row is one bit."""
