"""The public verbs, a file for each."""
