"""The package's layers, its names, and its use of other packages' private parts."""

import ast
import asyncio
import collections
import re
from pathlib import Path

import aiocoap
import pytest
from support.device import coap
from support.rig import HERE

import qeaas
from qeaas.coap import transport
from qeaas.entropy import SourceSettings, open_supply
from qeaas.service.routes import Routes
from qeaas.settings import Settings

PACKAGE = Path(qeaas.__file__).parent
TREES = {
    path.relative_to(PACKAGE): ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")
}

# Named tuples and ctypes document a few names that start with an underscore.
PRIVATE = re.compile("_(?!_|replace$|asdict$|fields$|name$)")

# Each may import those in the rows above its own.
LAYERS = [
    {"__init__", "errors", "logs", "modes", "windows"},
    {"credentials", "files", "kernel", "textfile"},
    {"network", "settings", "sketch", "state", "tls"},
    {"client", "config"},
    {"entropy"},
    {"service"},
    {"dtls"},
    {"admin", "coap", "https"},
    {"runtime"},
    {"cli"},
    {"__main__"},
]


def room(path):
    return path.parts[0].removesuffix(".py")


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def importers(pattern):
    return {
        path.as_posix()
        for path, tree in TREES.items()
        if any(re.match(pattern, name) for name in imports(tree))
    }


def repeated(names):
    return [name for name, count in collections.Counter(names).items() if count > 1]


def test_dependencies_run_one_way():
    level = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    assert set(level) == set(map(room, TREES))
    for path, tree in TREES.items():
        used = {name.split(".")[1] for name in imports(tree) if name.startswith("qeaas.")}
        for other in used - {room(path), "__version__"}:
            assert level[other] < level[room(path)], f"{path} imports {other}"


def test_only_the_two_ends_of_coap_know_of_it():
    assert {name for name in importers("aiocoap") if not name.startswith("coap/")} == {
        "client/coaps.py"
    }


def test_no_two_modules_or_public_classes_share_a_name():
    assert repeated(path.stem for path in TREES if path.stem not in ("__init__", "base")) == []
    classes = [node for tree in TREES.values() for node in tree.body]
    names = [node.name for node in classes if isinstance(node, ast.ClassDef)]
    assert repeated(name for name in names if not name.startswith("_")) == []


@pytest.mark.parametrize(
    ("modules", "home"),
    [
        (r"cryptography\.hazmat\.bindings|OpenSSL\._", "tls/binding.py"),
        (r"aiocoap\.(messagemanager|tokenmanager)", "coap/transport.py"),
    ],
)
def test_a_librarys_private_modules_are_imported_in_one_file(modules, home):
    assert importers(modules) == {home}


def test_only_the_binding_reads_private_attributes_that_are_not_ours():
    def foreign(tree):
        private = [
            node
            for node in ast.walk(tree)
            if isinstance(node, ast.Attribute) and PRIVATE.match(node.attr)
        ]
        own = {node.attr for node in private if ast.unparse(node.value) in ("self", "cls")}
        own |= {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        return {node.attr for node in private} - own

    assert {path.as_posix() for path, tree in TREES.items() if foreign(tree)} == {"tls/binding.py"}


def test_aiocoap_asks_our_duplicate_filter_and_keeps_no_reply(rig, monkeypatch):
    """If it renames that private method, its own filter holds every reply for 247 s again."""
    asked, delays = [], []
    ours = transport._Messages._deduplicate_message
    monkeypatch.setattr(
        transport._Messages,
        "_deduplicate_message",
        lambda self, message: asked.append(message) or ours(self, message),
    )

    async def request():
        loop = asyncio.get_running_loop()
        call_at = loop.call_at
        loop.call_at = lambda when, *rest, **options: (
            delays.append(when - loop.time()) or call_at(when, *rest, **options)
        )
        async with open_supply(SourceSettings(sources=("os",))) as supply:
            routes = Routes(supply, rig.gate.usage)
            rig.server = transport.Transport(Settings(), rig.contexts, rig.gate, routes).dtls
            device = rig.connect(credentials)
            device.take(rig.send(device.seal(coap()), HERE))
            for _ in range(10):
                await asyncio.sleep(0)
                device.take(rig.send([]))
            return device.messages

    credentials = rig.enroll()
    (reply,) = asyncio.run(request())
    assert aiocoap.Message.decode(reply).code == aiocoap.CONTENT
    assert len(asked) == 1
    assert max(delays, default=0) < 100
