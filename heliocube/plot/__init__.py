"""Figures. Each takes an optional ``ax`` and returns matplotlib objects."""
