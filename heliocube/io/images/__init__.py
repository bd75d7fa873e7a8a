"""MDI and HMI images: FITS files and sunpy Maps in, image cubes and Maps out."""

from heliocube.io.images.cards import is_fits
from heliocube.io.images.maps import to_map, to_sequence
from heliocube.io.images.pixels import DamagedFileError
from heliocube.io.images.read import read_any, read_cutouts, read_images
from heliocube.io.images.stored import ingest_images, open_images

__all__ = [
    "DamagedFileError",
    "ingest_images",
    "is_fits",
    "open_images",
    "read_any",
    "read_cutouts",
    "read_images",
    "to_map",
    "to_sequence",
]
