"""A folder in which history piles up. docs/collect.md describes its format."""
