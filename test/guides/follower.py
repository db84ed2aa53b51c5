"""Follows a page of the manual as its reader would, on a network of its own.

Each `sh` block is typed into a shell and must succeed. The folder and the exported variables carry
over to the next. A `text` block is what the block before it prints: each of its lines must come, in
that order, where `…` stands for anything and spacing does not count.

A comment, which the reader does not see, says what else to do with the block that follows it:

    <!-- test: start NAME -->  Leave it running in a terminal of that name.
    <!-- test: interrupt -->   Press Ctrl-C once it has printed what the page shows.
    <!-- test: repeat -->      Run it until it prints that, since it watches something happen.
    <!-- test: exit N -->      It ends with that status.
    <!-- test: save FILE -->   It is the text of that file.
    <!-- test: see NAME -->    It is a `text` block, which that terminal prints later on.
    <!-- test: skip WHY -->    It cannot run here.

Two comments stand alone, for what the page tells the reader in words:

    <!-- test: stop NAME -->   Press Ctrl-C in that terminal.
    <!-- test: do COMMANDS --> Run these.

For a page NAME.md, the script NAME.sh beside this file is run first, if there is one.
"""

import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from host_cache import ROOT, cache_folder
from markdown_it import MarkdownIt
from wolfssl_library import wolfssl_library

HERE = Path(__file__).resolve().parent
PATIENCE = 900  # a command may have to build first
PATIENCE_TO_REPEAT = 120
# The reader is not root, but a step may change the network. All ends with the first process.
ISOLATED = (
    "setpriv --pdeathsig KILL "
    "unshare -npf --map-user=65534 --map-group=65534 --keep-caps --kill-child --mount-proc"
)
NETWORK = """
ip link set lo up
ip link add lan type veth peer name other
ip link set lan up && ip link set other up
ip address add 192.168.1.20/24 dev lan
ip route add default dev lan
"""


@dataclass
class Step:
    line: int
    action: str
    argument: str = ""
    text: str = ""
    shown: str = ""


def steps_of(page):
    steps, comment = [], None
    for token in MarkdownIt().parse(page.read_text()):
        line = token.map[0] + 1 if token.map else 0
        where = f"{page.name}:{line}"
        assert token.type != "code_block", f"{where}: fence this block, so that it is run"
        if token.type == "fence" and comment:
            setattr(comment, "shown" if comment.action == "see" else "text", token.content)
            steps.append(comment)
            comment = None
        elif token.type == "fence" and token.info == "text":
            assert steps and not steps[-1].shown, f"{where}: no command prints this"
            steps[-1].shown = token.content
        elif token.type == "fence":
            assert token.info == "sh", f"{where}: say where this is saved, or why it is skipped"
            steps.append(Step(line, "run", text=token.content))
        elif found := re.fullmatch(r"<!-- test: (\w+)\s*(.*?)\s*-->\s*", token.content, re.DOTALL):
            assert not comment, f"{where}: the comment before this one has no block"
            comment = Step(line, *found.groups())
            if comment.action in ("stop", "do"):
                steps.append(comment)
                comment = None
    assert not comment, f"{page.name}: the last comment has no block"
    return steps


def first_missing(shown, printed):
    """The first line that the page shows and the command has not printed in its turn."""
    lines = (" ".join(line.split()) for line in printed.splitlines())
    for wanted in shown.splitlines():
        pattern = ".*".join(map(re.escape, " ".join(wanted.split()).split("…")))
        if pattern not in ("", ".*") and not any(re.fullmatch(pattern, line) for line in lines):
            return wanted
    return None


class Terminal:
    def __init__(self, commands, environment, log):
        self.log, self.seen = log, 0
        with log.open("w") as file:
            self.process = subprocess.Popen(
                ["bash", "-eo", "pipefail", "-c", commands],
                cwd=environment["PWD"],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )

    def printed(self):
        return self.log.read_text(errors="replace")[self.seen :]

    def finish(self, status=0):
        assert self.process.wait(PATIENCE) == status, f"it ended with {self.process.returncode}"

    def wait_for(self, shown):
        deadline = time.monotonic() + PATIENCE
        while True:
            ended, printed = self.process.poll() is not None, self.printed()
            if not (missing := first_missing(shown, printed)):
                self.seen += len(printed)
                return
            assert not ended and time.monotonic() < deadline, f"it did not print: {missing}"
            time.sleep(0.05)

    def interrupt(self):
        assert self.process.poll() is None, "it had already ended"
        os.killpg(self.process.pid, signal.SIGINT)
        self.process.wait(PATIENCE)


class Reader:
    """Has a method for each action."""

    def __init__(self, scratch):
        self.scratch, self.environment, self.terminals = scratch, dict(os.environ), {}

    def _open(self, commands):
        log = self.scratch / f"{len(list(self.scratch.glob('*.log'))):03}.log"
        return Terminal(commands, self.environment, log)

    def run(self, step):
        kept = self.scratch / "environment"
        terminal = self._open(f"{step.text}\nenv -0 >'{kept}'")
        terminal.finish()
        terminal.wait_for(step.shown)
        self.environment = dict(entry.split("=", 1) for entry in kept.read_text().split("\0")[:-1])

    def do(self, step):
        self.run(Step(step.line, "run", text=step.argument))

    def exit(self, step):
        terminal = self._open(step.text)
        terminal.finish(int(step.argument))
        terminal.wait_for(step.shown)

    def repeat(self, step):
        deadline = time.monotonic() + PATIENCE_TO_REPEAT
        while True:
            terminal = self._open(step.text)
            terminal.process.wait(PATIENCE)
            if not (missing := first_missing(step.shown, terminal.printed())):
                return
            assert time.monotonic() < deadline, f"it never printed: {missing}"
            time.sleep(0.5)

    def start(self, step):
        self.terminals[step.argument] = self._open(step.text)
        self.see(step)

    def see(self, step):
        self.terminals[step.argument].wait_for(step.shown)

    def stop(self, step):
        self.terminals.pop(step.argument).interrupt()

    def interrupt(self, step):
        assert step.shown, "the page does not show what to wait for"
        self.start(step)
        self.stop(step)

    def save(self, step):
        Path(self.environment["PWD"], Path(step.argument).expanduser()).write_text(step.text)

    def skip(self, step):
        assert step.argument, "the comment does not say why"


def new_clone(folder):
    """A folder that a page may write into, with the repository's own folders linked."""
    (clone := folder / "QEntropy").mkdir()
    for name in ("examples", "extras", "server", "src", "test"):
        (clone / name).symlink_to(ROOT / name)
    return clone


def follow(page, clone):
    """Fails with the page's line and all that was printed. The clone needs a `.venv`."""
    wolfssl_library()  # while there is a network
    scratch, home = clone.with_name("terminals"), clone.with_name("home")
    scratch.mkdir()
    home.mkdir()
    environment = os.environ | {
        "HOME": str(home),
        "PWD": str(clone),
        "PATH": f"{clone}/.venv/bin:{os.environ['PATH']}:/usr/sbin",
        "PYTHONPATH": f"{ROOT}/extras/host",
        "XDG_STATE_HOME": "",
        "XDG_CACHE_HOME": str(cache_folder().parent),
    }
    reaper = ("bash", "-c", '"$@"; exit', "-")  # collects what steps have left in the background
    command = [*ISOLATED.split(), *reaper, sys.executable, __file__, page, scratch]
    result = subprocess.run(command, cwd=clone, env=environment, stderr=subprocess.PIPE, text=True)
    printed = "".join(
        log.read_text(errors="replace")[-3000:] for log in sorted(scratch.glob("*.log"))
    )
    assert result.returncode == 0, f"{printed}\n{result.stderr}"


def main(page, scratch):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # an ignored one would be inherited
    reader = Reader(scratch)
    set_up = HERE / f"{page.stem}.sh"
    reader.do(Step(0, "do", NETWORK + (set_up.read_text() if set_up.exists() else "")))
    for step in steps_of(page):
        try:
            getattr(reader, step.action)(step)
        except (AssertionError, subprocess.TimeoutExpired) as error:
            sys.exit(f"{page.name}:{step.line}: {error}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
