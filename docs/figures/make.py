"""Draw the two figures of the README from real data: `python docs/figures/make.py DATA`."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

import heliocube as hc


def save(ax: plt.Axes, name: str, dpi: int) -> None:
    """Write a small, paletted PNG beside this script."""
    path = Path(__file__).with_name(name)
    ax.figure.savefig(path, dpi=dpi, bbox_inches="tight")
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(
        path, optimize=True
    )


if __name__ == "__main__":
    data = Path(sys.argv[1])
    omni = hc.read_wind(data / "wind/omni2/omni2_2008.dat")
    _, ax = plt.subplots(figsize=(6.4, 4.8), layout="constrained")
    save(hc.plot.carrington_stack(omni, ax=ax), "wind.png", 80)
    mdi = hc.read_images(data / "sun/mdi/fd_*.fits")
    save(hc.plot.masks(mdi, regions=mdi.sun.regions(data / "catalogs/srs")), "sun.png", 72)
