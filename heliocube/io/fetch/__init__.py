"""Download wind data, images, synoptic maps and catalogs from their archives."""

from heliocube.io.fetch.archives import ADDRESSES, PRODUCTS, default_folder, fetch

__all__ = ["ADDRESSES", "PRODUCTS", "default_folder", "fetch"]
