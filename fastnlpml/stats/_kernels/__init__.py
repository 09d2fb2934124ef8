"""Compiled draws of resamples."""
