"""The grower of boosted trees, which searches whole histograms of binned columns."""
