"""Single CPUs: imbalance and partitions."""
