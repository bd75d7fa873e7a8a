"""Pictures cut from a job's images and from the masks that it saved."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import dask
import dask.array as da
import numpy as np
import xarray as xr

from heliocube.geometry import DIMS, OBSERVABLES, Frame, Images
from heliocube.parallel import spans
from heliocube.plot.pictures import MASKS, Picture
from heliocube.sun.cubes import Timeline, cubes_of
from heliocube.sun.scene import Scene
from heliocube.sun.settings import Settings

_PIXELS_AT_ONCE = 2**23


class _Frames:
    """Frames that are found by their time and their HARP number."""

    def __init__(self, images: Images) -> None:
        self.timeline = Timeline(list(cubes_of(images).values()))
        self.harps = self.timeline.coordinate("cutout_number")

    def number(self, time: np.datetime64, harp: int) -> int:
        return int(np.flatnonzero((self.timeline.time == time) & (self.harps == harp))[0])

    def arrays(self, number: int, names: Iterable[str]) -> dict[str, np.ndarray | da.Array]:
        owner = self.timeline.cube_of[number]
        cube, position = self.timeline.cubes[owner], number - self.timeline.starts[owner]
        return {name: cube.variables[name].transpose(*DIMS)[position].data for name in names}


class SavedFrames:
    """A job's images with the masks that it saved, which need not be made again."""

    def __init__(self, images: Images, masks: Images, settings: Settings) -> None:
        self._images, self._masks, self._settings = _Frames(images), _Frames(masks), settings
        self._has = {name: self._images.timeline.has(name) for name in OBSERVABLES}

    def harp_at(self, time: np.datetime64) -> int:
        """Return the HARP number of the first frame of that time; 0 for a full disk."""
        return int(self._images.harps[np.argmax(self._images.timeline.time == time)])

    def pixels(self) -> int:
        """Return the number of pixels in the largest frame."""
        return max(cube.sizes["y"] * cube.sizes["x"] for cube in self._images.timeline.cubes)

    def whole(self, keys: Sequence[tuple[np.datetime64, int]]) -> Iterator[tuple[Picture, Frame]]:
        """Yield the frames of these times and HARP numbers, as they were recorded."""
        for span in spans(len(keys), max(1, _PIXELS_AT_ONCE // self.pixels())):
            numbers = [self._images.number(*key) for key in keys[span]]
            images, masks = dask.compute(
                [
                    self._images.arrays(n, [o for o in OBSERVABLES if self._has[o][n]])
                    for n in numbers
                ],
                [self._masks.arrays(self._masks.number(*key), MASKS) for key in keys[span]],
            )
            found = self._images.timeline.frames(np.array(numbers))
            for frame, recorded, saved in zip(found, images, masks, strict=True):
                pixels = {name: np.asarray(image, np.float32) for name, image in recorded.items()}
                # Cutouts that change shape are saved padded to the largest.
                height, width = frame.shape
                cut = {name: mask[:height, :width] for name, mask in saved.items()}
                scene = Scene(
                    frame,
                    pixels.get("continuum"),
                    pixels.get("magnetogram"),
                    settings=self._settings,
                )
                yield Picture.of_scene(scene, cut), frame

    def of_regions(self, rows: xr.Dataset) -> Iterator[tuple[int, Picture]]:
        """Yield the key and the picture of each row of the job's table."""
        table = rows[["time", "region_number"]].to_dataframe()
        table["harp"] = rows["harp"].to_numpy() if "harp" in rows else 0
        groups = list(table.groupby(["time", "harp"], sort=False)["region_number"])
        keys = [(time.to_datetime64(), harp) for (time, harp), _ in groups]
        for (_, numbers), (whole, frame) in zip(groups, self.whole(keys), strict=True):
            for key, number in numbers.items():
                yield key, whole.around(number).upright(frame)


@dataclass(frozen=True)
class SavedMaps:
    """A job's synoptic maps, with the masks that it saved."""

    maps: Images
    masks: Images

    def pixels(self) -> int:
        """Return the number of pixels in a map."""
        return self.maps.sizes["latitude"] * self.maps.sizes["longitude"]

    def of_regions(self, rows: xr.Dataset) -> Iterator[tuple[int, Picture]]:
        """Yield the key and the picture of each row of the job's table."""
        table = rows[["rotation", "latitude", "region_number"]].to_dataframe()
        groups = list(table.groupby("rotation"))
        for span in spans(len(groups), max(1, _PIXELS_AT_ONCE // self.pixels())):
            rotations = [rotation for rotation, _ in groups[span]]
            fields = self.maps["Br"].sel(rotation=rotations).to_numpy()
            masks = self.masks["region_number"].sel(rotation=rotations).to_numpy()
            for (_, own), field, numbers in zip(groups[span], fields, masks, strict=True):
                for row in own.itertuples():
                    whole = Picture.of_map(field, numbers, row.latitude)
                    yield row.Index, whole.around(row.region_number)


type Saved = SavedFrames | SavedMaps
