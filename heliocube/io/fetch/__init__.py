"""Download wind data, images and catalogs from their archives."""

from heliocube.io.fetch.archives import ADDRESSES, PRODUCTS, fetch

__all__ = ["ADDRESSES", "PRODUCTS", "fetch"]
