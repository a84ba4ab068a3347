"""Fit and predict on a Dask cluster."""

from ensemblage.base.extras import import_extra

for _module in ("distributed", "dask.dataframe"):
    import_extra(_module, "dask")

from ensemblage.dask.fitting import fit  # noqa: E402
from ensemblage.dask.predicting import predict  # noqa: E402

__all__ = ["fit", "predict"]
