"""Trees as arrays: encode a table, grow trees on it, and send rows down them."""
