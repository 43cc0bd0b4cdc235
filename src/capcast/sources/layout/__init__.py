"""From a table to a history: which columns tell the time, the series and the values."""
