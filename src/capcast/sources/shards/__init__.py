"""Sources that can be read some hosts at a time, by threads or by a cluster's workers."""
