"""Tables of any origin: CSV, xlsx, Parquet, JSON rows and data frames."""
