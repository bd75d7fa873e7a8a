"""The observatories whose synoptic maps are read, one module each."""

from heliocube.missions.synoptic.gong import GONG
from heliocube.missions.synoptic.hmi import HMI
from heliocube.missions.synoptic.observatory import Observatory
from heliocube.missions.synoptic.wso import WSO

__all__ = ["OBSERVATORIES", "OF_TEXT_CHARTS", "Observatory"]

OBSERVATORIES = {each.name: each for each in (HMI, GONG, WSO)}
OF_TEXT_CHARTS = WSO
