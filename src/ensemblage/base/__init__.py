"""What estimators share: checked parameters and training data, classes, threads, and fitted trees."""
