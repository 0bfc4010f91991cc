"""Metrics, intervals and paired tests, on arrays."""
