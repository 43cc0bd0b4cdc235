"""The one sampler: joint paths, and joint use at sampled times."""
