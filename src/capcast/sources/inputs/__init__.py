"""What is read beside the history: limits, hosts, workloads, plain tables and earlier plans."""
