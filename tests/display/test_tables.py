import sys

import numpy as np
import pytest

from annest._display import Table


def test_text_is_aligned_and_rounded():
    table = Table({"name": ["a", "bb"], "value": [12345.6, np.nan]}, "Title", ("Note",))
    assert table.text() == "Title\nname   value\na     12,346\nbb         -\nNote"


def test_html_escapes_every_part():
    assert Table({"<b>": ["<b>"]}, "<b>", ("<b>",)).html().count("&lt;b&gt;") == 4


def test_a_long_table_is_cut_only_for_show():
    table = Table({"n": range(1000)})
    assert (len(table.text().splitlines()), len(table.frame())) == (22, 1000)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match=r"needs pandas.*'notebook' extra"):
        Table({"n": [1]}).frame()
