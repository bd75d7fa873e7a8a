"""Registry entries."""

from heliocube.variables.variable import Variable

VARIABLES: tuple[Variable, ...] = ()
