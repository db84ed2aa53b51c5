"""Keeping a sketch's secret out of git."""

import subprocess
from pathlib import Path

IGNORE_FILE = ".gitignore"


def ignoring(name: str, rules: str) -> str:
    """Give the text of a .gitignore that has `rules`, and in which nothing brings `name` back."""
    for rule in reversed(rules.splitlines()):
        if rule == name:
            return rules
        if rule.startswith("!"):
            break
    return f"{rules.rstrip()}\n{name}\n".lstrip("\n")


def hide_changes(path: Path) -> str | None:
    """Do for a file that git already tracks what .gitignore does for others. Give what to say."""
    if not any((folder / ".git").exists() for folder in path.resolve().parents):
        return None
    hide = ("update-index", "--skip-worktree", path.name)
    try:
        if not _git(path.parent, "ls-files", path.name):
            return None
        _git(path.parent, *hide)
    except (OSError, subprocess.SubprocessError):
        return f"If git tracks {path.name}, keep the secret out with: git {' '.join(hide)}"
    return (
        f"Git tracks {path.name}, and now passes over changes to it. "
        f"To undo that: git update-index --no-skip-worktree {path.name}"
    )


def _git(folder: Path, *arguments: str) -> bytes:
    command = ["git", "-C", str(folder), *arguments]
    return subprocess.run(command, capture_output=True, check=True, timeout=30).stdout
