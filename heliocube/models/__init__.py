"""The fitted objects that users hold: labelled, saved as Zarr, and able to plot themselves."""
