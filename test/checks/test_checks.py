"""The table of security checks keeps up with the code. `test/run checks` tries the checks."""

from remove import ROOT, locate, read_table


def test_each_entry_still_applies_and_names_tests_that_exist():
    problems = []
    for check in read_table():
        try:
            source = (ROOT / check.file).read_text()
            assert check.remove_from(source) != source
            assert [locate(test) for test in check.tests]
        except (LookupError, OSError) as error:
            problems.append(f"{check.what}: {error}")
    assert not problems, "\n".join(["Bring test/checks/table.toml up to date:", *problems])
