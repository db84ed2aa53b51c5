"""Lists of names, as editors and spreadsheets save them."""

import csv

import pytest
from support.commands import qeaas

from qeaas.cli.device_list import MOST_LINES, read_names
from qeaas.errors import QeaasError


@pytest.mark.parametrize(
    "content",
    [
        b"hall\n007\n",
        b"\xef\xbb\xbfhall\r\n\r\n  007  ",
        "hall\r\n007\r\n".encode("utf-16"),
        "\ufeffhall\n007".encode("utf-16-be"),
        "hall\n007".encode("utf-16-le"),
        b"# ground floor\nhall\r007\r",
        b'"hall",\n"007",\n,\n',
        b"Hostname\nhall\n007\n",
        b"Devices,,\r\nno,name,floor\r\n1,hall,0\r\n2,007,1\r\n",
        b"Name\nhall\n007\n",
        b"```csv\nname,room\nhall,1\n007,2\n```\n",
        b'room,name\n"1, left",hall\n2,007\n',
        b"Our devices\n\nRoom;Device name;\n1;hall;\n;;\n2;007;\n",
        b"sep=\t\nname\troom\nhall\t1\nname\troom\n007\t2\n",
    ],
)
def test_a_list_may_come_from_any_editor_or_spreadsheet(tmp_path, content):
    (path := tmp_path / "list").write_bytes(content)
    assert read_names(path) == ["hall", "007"]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (b"a\nb\na\n", "line 3: 'a' is on line 1 too"),
        (b"a,1\nb,2\n", "line 1: .* headed `name`"),
        (b"name,room\na,1\n,2\n", "line 3: '' cannot be a name"),
        (b"name\na,b\n", "line 2: .* more columns"),
        (b'a\n"b\nc\n', "line 2: a quote is not closed"),
        (b'name,note\na,"x\nb,"y"\n', "line 2: a quote is not closed"),
        (b"name\n1.23457E+11\n", "line 2: a spreadsheet has rounded"),
        (b"a\ncaf\xe9\n", "line 2: not UTF-8"),
        (b"\n\n", "names no device"),
    ],
)
def test_a_mistake_in_a_list_names_its_line(tmp_path, content, text):
    (path := tmp_path / "list").write_bytes(content)
    with pytest.raises(QeaasError, match=text):
        read_names(path)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("attic\ndevice\nshed\n", ["attic", "device", "shed"]),
        ("gateway\nmeter-1\nmeter-2\n", ["gateway", "meter-1", "meter-2"]),
        ("Attic\nShed\nRoom #3\n", ["Attic", "Shed", "Room #3"]),
        ("name\nsensor\nSerial\n- 1\n", ["sensor", "Serial", "- 1"]),
        ('name\n"#2"\n"a,b"\n="007"\n', ["#2", "a,b", "007"]),
        ("name,floor\n#2 lift,1\n# spare, for now\nfan,2\n", ["#2 lift", "fan"]),
        ("#,name\n1,fan\n2,device\n", ["fan", "device"]),
        ("device,name\nesp32,fan\n", ["fan"]),
        ('name,note\nfan,"two\n# lines"\nlift,\n', ["fan", "lift"]),
        ("| Name | Floor |\n|:--|---|\n| fan | 1 |\n", ["fan"]),
        ("\ufeffname\nfan\n\ufeffname\nlift\n", ["fan", "lift"]),
    ],
)
def test_names_are_read_as_a_person_reads_them(tmp_path, text, names):
    (path := tmp_path / "list").write_text(text, "utf-8")
    assert read_names(path) == names


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Serial number\nfan\n", 1),
        ("sensor\nfan\nlift\n", 1),
        ("Ger\u00e4t\nm-1\nm-2\n", 1),
        ("Second floor\n\nfan\n", 1),
        ("name   floor\nfan   1\n", 1),
        ("fan\nlift\nname\nshed\n", 3),
        ("fan,sensor\nlift,device\nshed,sensor\n", 2),
        ("device\nfan\ndevice\n", 3),
        ("Device,ESP32\n\nname,floor\nfan,1\n", 3),
        ("fan\n#2 lift\n", 2),
        ("name,floor\n#fan,1\n", 2),
        ("fan\nlift # spare\n", 2),
        ("- fan\n- lift\n", 1),
        ("name,watts\nfan,5\nTotal,5\n", 3),
        ("name,watts\nfan,5\n\nExported on Monday,\n", 4),
        ("name,Device name\nfan,lift\n", 1),
    ],
)
def test_a_line_that_reads_two_ways_is_named(tmp_path, text, line):
    (path := tmp_path / "list").write_text(text, "utf-8")
    with pytest.raises(QeaasError, match=f"line {line}: .*could"):
        read_names(path)


def test_what_is_passed_over_is_said(tmp_path):
    (path := tmp_path / "list").write_text("Plant\n\nname,floor\n# spare\nfan,1\n")
    remarks = []
    assert read_names(path, remarks.append) == ["fan"]
    assert remarks[0].endswith("line 1, 3, 4.")


def test_a_list_has_a_limit_of_lines(tmp_path):
    (path := tmp_path / "list").write_text("\n" * MOST_LINES + "fan")
    with pytest.raises(QeaasError, match="limit is 1,048,576 lines"):
        read_names(path)


@pytest.mark.parametrize("delimiter", ",;")
def test_names_stay_text_in_a_spreadsheet_and_come_back(state, tmp_path, delimiter):
    names = ["=A1", "+1", "-x", "@y", "a;=B2", "#3", 'say "so"', "caf\u00e9", "plain"]
    with (path := tmp_path / "list").open("w", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([name] for name in ["name", *names])
    output = qeaas("enroll", "--list", path, "--state", state, "--host", "127.0.0.1").out
    rows = list(csv.reader(output.splitlines(), delimiter=delimiter))
    assert len(rows) == 1 + len(names)
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row)
    assert "\nplain,qe1;" in output
    path.write_text(output, "utf-8")
    assert read_names(path) == names
