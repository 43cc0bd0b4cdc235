"""How work runs: kernels, threads, batches here or on Dask, and whole-file writes."""
