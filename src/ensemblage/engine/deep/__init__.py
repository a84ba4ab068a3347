"""The grower of deep trees, which searches a fresh draw of columns at each node."""
