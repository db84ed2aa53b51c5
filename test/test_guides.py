"""Each guide, followed from start to end. guides/follower.py says how a page is read."""

import sys

import pytest
from follower import follow, new_clone, steps_of
from host_cache import ROOT

# test/bench follows the experiments, in their quick form.
GUIDES = sorted(p for p in (ROOT / "extras/docs/guides").glob("*.md") if p.stem != "experiments")


@pytest.fixture
def clone(tmp_path):
    folder = new_clone(tmp_path)
    (folder / ".venv").symlink_to(sys.prefix)
    return folder


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_works_as_written(guide, clone):
    actions = [step.action for step in steps_of(guide)]
    assert actions.count("skip") <= len(actions) / 4
    follow(guide, clone)


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        ("```sh\nfalse\ntrue\n```", "it ended with 1"),
        ("```sh\necho one; echo two\n```\n```text\ntwo\none\n```", "it did not print: one"),
        ("```sh\necho not ok\n```\n```text\nok\n```", "it did not print: ok"),
        ("<!-- test: start server -->\n```sh\ntrue\n```\n```text\nready\n```", "print: ready"),
        ("```cpp\nvoid setup() {}\n```", "say where this is saved"),
        ("    qeaas serve", "fence this block"),
    ],
)
def test_a_wrong_guide_fails(clone, page, complaint):
    (guide := clone / "wrong.md").write_text(page)
    with pytest.raises(AssertionError, match=complaint):
        follow(guide, clone)
