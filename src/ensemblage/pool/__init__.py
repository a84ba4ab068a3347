"""Out-of-fold predictions of many members: comparing, explaining and combining them."""

from ensemblage.pool.pool import Pool

__all__ = ["Pool"]
