"""Where on the Sun the wind came from."""

from heliocube.variables.variable import Variable

VARIABLES: tuple[Variable, ...] = (
    Variable("source_distance", "deg", "angle from the mapped source to the nearest region"),
)
