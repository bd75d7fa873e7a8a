"""Masks, and the columns of the region table."""

from heliocube.variables.variable import Variable

# Multipolar or unipolar; big or small; emerging, decaying, or with no earlier frame to tell.
SMART_CLASSES = tuple(a + b + c for a in "MU" for b in "BS" for c in ("E", "D", ""))
_BAND = ("outside", "inside")
_MSH = "millionths of the hemisphere"

VARIABLES: tuple[Variable, ...] = (
    Variable("mu", "", "cosine of the angle between the vertical and the line of sight"),
    Variable("pixel_area", "Mm2", "true area of a pixel on the Sun"),
    Variable("stara", "", "sunspots", kind="flag", meanings=("quiet", "penumbra", "umbra")),
    Variable("smart", "", "SMART region's number in its frame; 0 outside, -1 no data", kind="flag"),
    Variable("neutral_line", "", "band around the neutral line", kind="flag", meanings=_BAND),
    Variable("r_region", "", "where the R-value has weight", kind="flag", meanings=_BAND),
    Variable("r_weight", "", "weight of a pixel in the R-value"),
    Variable("log_r", "", "log10 of R in gauss over MDI pixels; 0 with no strong neutral line"),
    Variable(
        "transient_test",
        "",
        "whether SMART compared the frame with the one before",
        kind="flag",
        meanings=("skipped", "made"),
    ),
    Variable("region", "", "key of a region in one frame", kind="flag"),
    Variable("track", "", "number that a region keeps across the disk", kind="flag"),
    Variable("latitude", "deg", "heliographic latitude; of a region, weighted by flux"),
    Variable("longitude", "deg", "Stonyhurst longitude, west positive", kind="angle"),
    Variable("carrington_longitude", "deg", "Carrington longitude", kind="angle"),
    Variable("area_latitude", "deg", "latitude of a region, weighted by area"),
    Variable("area_longitude", "deg", "Stonyhurst longitude, weighted by area", kind="angle"),
    Variable("area", "", f"area of the magnetic region, in {_MSH}", log=True),
    Variable("spot_area", "", f"area of umbra and penumbra, in {_MSH}"),
    Variable("umbra_area", "", f"area of umbra, in {_MSH}"),
    Variable("unsigned_flux", "Mx", "total unsigned flux", log=True),
    Variable("positive_flux", "Mx", "flux of the positive field"),
    Variable("negative_flux", "Mx", "magnitude of the flux of the negative field"),
    Variable("flux_imbalance", "", "net flux over unsigned flux: 0 balanced, 1 unipolar"),
    Variable("emergence_rate", "Mx/s", "change of unsigned flux since the frame before"),
    Variable("b_min", "G", "least vertical field"),
    Variable("b_max", "G", "greatest vertical field"),
    Variable("b_mean", "G", "mean of the field along the line of sight"),
    Variable("b_std", "G", "standard deviation of the field along the line of sight"),
    Variable("b_kurtosis", "", "excess kurtosis of the field along the line of sight"),
    Variable("psl_length", "Mm", "length of the polarity separation line, at 70 G"),
    Variable("strong_psl_length", "Mm", "length of the line at 150 G that is steeper than 50 G/Mm"),
    Variable("wl_sg", "G", "field gradient integrated along the strong separation line"),
    Variable("wl_sg_weak", "G", "field gradient integrated along the whole separation line"),
    Variable("gradient_max", "G/Mm", "greatest field gradient on the separation line"),
    Variable("gradient_mean", "G/Mm", "mean field gradient on the separation line"),
    Variable("gradient_median", "G/Mm", "median field gradient on the separation line"),
    Variable("log_r_weak", "", "log10 of Schrijver's R with a threshold of 70 G"),
    Variable("smart_class", "", "SMART's class letters", kind="flag", meanings=SMART_CLASSES),
    Variable("noaa", "", "NOAA number; 0 for no group, -1 with no report", kind="flag"),
    Variable("mount_wilson", "", "NOAA's Mount Wilson class"),
    Variable("mcintosh", "", "NOAA's McIntosh class"),
    Variable("split", "", "positions of the NOAA groups between which a SMART region was split"),
    Variable("flare_count", "", "flares that started in the window; -1 if unknown", kind="flag"),
    Variable("flare_peak_flux", "W/m2", "X-ray flux of the largest of those flares"),
    Variable("flare_class", "", "GOES class of the largest of those flares"),
)
