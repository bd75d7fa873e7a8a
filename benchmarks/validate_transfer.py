"""Score the Mount Wilson estimate away from what it was trained on: other images, other angles.

It prints the tables under "Other instruments, and other angles" in docs/methods-patches.md.
"""

import numpy as np
import pandas as pd
from harness import DATA
from scipy import fft
from validate_sun import classed, estimate_scores, show

import heliocube as hc
from heliocube.models.mount_wilson import MountWilsonModel
from heliocube.sun.mount_wilson import shipped
from heliocube.sun.synoptic_grid import CELL_HEIGHT, CELL_WIDTH


def score_angles(maps, srs):
    """Score the maps as if seen from the side, with a potential field as their horizontal one."""
    radial = maps.Br.fillna(0).values
    north = fft.fftfreq(radial.shape[1], CELL_HEIGHT)[:, None]
    west = fft.rfftfreq(radial.shape[2], CELL_WIDTH)
    to_westward = -1j * west / np.maximum(np.hypot(north, west), 1e-12)
    westward = fft.irfft2(fft.rfft2(radial) * to_westward.astype(np.complex64))
    westward[::2] *= -1  # Every other map is seen from the other side.
    rows = {}
    for angle in 0, 15, 30, 45, 55:
        seen = maps.assign(Br=maps.Br + np.float32(np.tan(np.radians(angle))) * westward)
        groups = classed(seen.sun.regions(srs)).to_dataframe()
        rows[angle] = estimate_scores(groups, groups.truth)
        rows[angle]["mean probability"] = groups.complex_probability.mean()
    show("The training groups, at a simulated longitude", pd.DataFrame(rows).T)


def score_images(groups, srs):
    flux_alone = MountWilsonModel.fit(np.log(groups[["unsigned_flux"]]), groups.truth.to_series())
    anywhere, folder = MountWilsonModel(shipped(), 0), DATA / "sun"
    sources = [
        ("MDI disks", hc.read_images(folder / "mdi")),
        ("SMARP", hc.read_cutouts(folder / "smarp")),
        ("HMI disk", hc.read_images(folder / "hmi")),
        ("SHARPs", hc.read_cutouts(folder / "sharp")),
        ("radial SHARPs", hc.read_cutouts(folder / "sharp_radial")),
        ("NOAA 11158", hc.read_cutouts(folder / "harp377")),
    ]
    parts = []
    for name, images in sources:
        rows = classed(images.sun.regions(srs))
        rows["by_flux"] = flux_alone.classify(np.log(rows[["unsigned_flux"]])).mount_wilson_estimate
        rows["anywhere"] = anywhere.predict(images, rows).mount_wilson_estimate
        parts.append(rows.to_dataframe().assign(images=name))
    rows = pd.concat(parts, ignore_index=True)
    rows["estimate"] = np.where(rows.mount_wilson_estimate == "", "withheld", "given")
    right = pd.DataFrame(
        {
            "rows": 1,
            "the model": rows.anywhere == rows.truth,
            "flux alone": rows.by_flux == rows.truth,
            "always beta": rows.truth == "beta",
        }
    )
    show("Rows with NOAA's class", right.groupby([rows.estimate, rows.images]).sum())
    given = rows[(rows.estimate == "given") & (rows.images == "MDI disks")]
    show("MDI's estimates", pd.crosstab(given.truth, given.mount_wilson_estimate))

    on_maps = groups.to_dataframe()[["noaa", "complex_probability"]]
    both = rows[rows.instrument == "MDI"].merge(on_maps, on="noaa", suffixes=("", "_on_map"))
    names = ["noaa", "longitude", "complex_probability", "complex_probability_on_map"]
    show("Groups that both MDI and HMI saw", both[names].dropna())


def main():
    srs = hc.read_srs(DATA / "catalogs/mount_wilson_1996_2026.csv")
    maps = hc.read_synoptic(DATA / "sun/synoptic/hmi").load()
    score_images(classed(maps.sun.regions(srs)), srs)
    score_angles(maps, srs)


if __name__ == "__main__":
    main()
