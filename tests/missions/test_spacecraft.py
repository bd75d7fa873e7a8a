import pytest

from heliocube import missions
from heliocube.io.wind.names import READABLE, covered


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        *(("ULYSSES", "Ulysses"), ("SolarOrbiter", "Solar Orbiter"), ("Helios-B", "Helios 2")),
        *(("stereo_a", "STEREO-A"), ("  Wind", "Wind"), ("Parker Solar Probe", "PSP")),
    ],
)
def test_lists_and_users_spell_names_their_own_way(spelling, name):
    assert missions.find_spacecraft(spelling).name == name


@pytest.mark.parametrize("craft", missions.all_spacecraft(), ids=lambda craft: craft.name)
def test_each_description_is_consistent(craft):
    dataset = [craft.coho_dataset.split("_")[0]] if craft.coho_dataset else []
    for spelling in (craft.name, *craft.spellings, *dataset):
        assert missions.find_spacecraft(spelling) is craft
    names = [
        *(n for v in craft.names.values() for n in ([v] if isinstance(v, str) else v)),
        *(name for flag in craft.flags.values() for name in covered(flag)),
        *(name for layout in craft.layouts for name in layout.columns),
        *craft.units,
    ]
    assert set(names) <= set(READABLE)
