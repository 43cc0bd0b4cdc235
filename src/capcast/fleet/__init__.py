"""A large fleet, taken through the stages in batches, here or on a cluster."""
