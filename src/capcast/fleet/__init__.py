"""A history of any size, worked through in batches, here or on a Dask cluster."""
