"""Hosts planned together."""
