"""What each verb can be asked: one typed spec, filled from TOML, the command line or Python."""
