"""A reader for each format or service. Each gives a `History`."""
