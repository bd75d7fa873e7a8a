"""SOHO, whose CELIAS proton monitor measures the wind at L1."""

from heliocube.missions.description import L1, Spacecraft

SOHO = Spacecraft("SOHO", earth_share=L1)
