"""Kubernetes containers: the requests and limits to set, from the rows of a plan."""
