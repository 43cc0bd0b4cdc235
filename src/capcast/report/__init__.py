"""Results as terminal text, files and pages. Nothing here computes."""
