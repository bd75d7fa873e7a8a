"""What a fitted model says of the solar wind."""

from heliocube.variables.variable import Variable, classes

FAMILIES = ("coronal_hole", "slow", "transient", "compressed")

VARIABLES: tuple[Variable, ...] = (
    classes("family", "physical family of the class", *FAMILIES),
    classes(
        "true_family", "family that the simulator planted", "coronal_hole", "slow", "transient"
    ),
    classes("icme", "whether an ICME is passing", "ambient", "icme"),
    classes("rule", "Z09 or cool protons, by majority over 13 h", "ambient", "transient"),
    Variable("icme_probability", "", "calibrated probability of an ICME"),
    Variable("label", "", "class number", kind="flag"),
    Variable("node", "", "winning node of the map, or -1", kind="flag"),
)
