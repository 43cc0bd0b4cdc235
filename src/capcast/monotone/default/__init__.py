"""The default what-if method: a monotone surface, calibrated spread and a growth law."""
