"""The Wilcox Solar Observatory's charts: text, of the line-of-sight field in microtesla."""

from heliocube.missions.synoptic.observatory import Observatory

WSO = Observatory(
    "WSO",
    credit="Wilcox Solar Observatory data, courtesy of J.T. Hoeksema",
    gauss_per_unit=0.01,
    line_of_sight=True,
)
