"""The peak network: how high use will go by each lead time, from the samples themselves."""
