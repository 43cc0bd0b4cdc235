"""Which workload goes on which host, and what to move."""
