"""Rebuilds the default model's weights. Not part of the installed package."""
