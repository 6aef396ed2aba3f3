import sys

import pytest

from hubemu_tools.output import print_table

ROWS = [["灯", "on"], ["Lamp\x1b"], ["", "a long value"]]


def test_columns_line_up_by_their_width_on_screen(capsys):
    print_table(["Name", "Value"], ROWS)
    assert capsys.readouterr().out.splitlines() == [
        "Name        Value",
        "灯          on",
        "Lamp\\u001b",
        "            a long value",
    ]


@pytest.mark.parametrize(("columns", "is_wrapped"), [(24, False), (20, True)])
def test_only_a_narrow_terminal_wraps(capsys, monkeypatch, columns, is_wrapped):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(columns))
    print_table(["Name", "Value"], ROWS)
    assert (len(capsys.readouterr().out.splitlines()) > 4) == is_wrapped
