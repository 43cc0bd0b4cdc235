"""What capcast fetches without being given a query."""
