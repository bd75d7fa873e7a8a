import pandas as pd

from heliocube.workflows.fingerprint import fingerprint


def test_a_table_is_known_by_its_content_alone():
    def table(*words):
        return pd.DataFrame({"class": pd.Series(words, dtype=object), "spots": [[1], [2]]})

    same = "beta"
    assert fingerprint(table(same, same)) == fingerprint(table(same, same.upper().lower()))
    assert fingerprint(table(same, same)) != fingerprint(table(same, "alpha"))
    assert fingerprint(table(same, same)) != fingerprint(table(same, same).add_prefix("x"))
