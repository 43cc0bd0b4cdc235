"""Each series' size, status and run-out dates, with the reason for them."""
