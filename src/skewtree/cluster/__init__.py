"""Fitting and scoring on Dask, where each worker holds some of the partitions."""
