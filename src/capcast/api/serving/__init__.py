"""`capcast serve`: a plan every few minutes, for Prometheus and for a browser."""
