"""What happens if load changes."""
