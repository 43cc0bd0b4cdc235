"""The vocabulary: histories, resources, units, time, selectors and errors."""
