"""The saved JSON replies of cloud providers and monitoring services."""
