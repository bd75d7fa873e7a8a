"""Solar-wind physics, as functions from Datasets to Datasets."""
