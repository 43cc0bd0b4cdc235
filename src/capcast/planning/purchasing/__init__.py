"""What to buy, and by when."""
