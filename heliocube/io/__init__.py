"""Readers, one for each format or archive."""
