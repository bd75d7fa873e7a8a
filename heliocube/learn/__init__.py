"""Estimators on plain arrays. Nothing here knows of xarray or the Sun."""
