"""The Library Manager's rules, and what has to be the same in several places."""

import json
import re

import pytest
from host_cache import ROOT
from repository import files

import qeaas
from qeaas.sketch.flags import build_options, example_profile

PROPERTIES = dict(
    line.split("=", 1) for line in (ROOT / "library.properties").read_text().splitlines()
)
LIBRARY = ROOT / "src/QEntropy"


def test_library_properties():
    required = "name version author maintainer sentence paragraph category url architectures"
    assert all(PROPERTIES.get(field) for field in required.split())
    assert PROPERTIES["url"].startswith("https://")
    assert PROPERTIES["depends"] == "wolfssl (>=5.8.4), Crypto, CoAP simple library"
    assert (ROOT / "src" / PROPERTIES["includes"]).is_file()
    assert not PROPERTIES["paragraph"].startswith(PROPERTIES["sentence"])


def test_one_version_everywhere():
    header = re.search(r'QENTROPY_VERSION "(.*)"', (ROOT / "src/QEntropy.h").read_text())[1]
    manifest = json.loads((ROOT / "library.json").read_text())["version"]
    assert PROPERTIES["version"] == manifest == header == qeaas.__version__
    assert f'"{header}"' in (ROOT / "extras/openssl-provider/provider.c").read_text()


def test_no_links_no_executables_for_windows_and_a_tidy_top():
    assert [path for path in files() if path.is_symlink() or path.suffix == ".exe"] == []
    top = {path.relative_to(ROOT).parts[0] for path in files()}
    expected = "LICENSE README.md keywords.txt library.json library.properties"
    assert {name for name in top if name[0] != "."} == {
        *expected.split(),
        *("examples", "extras", "server", "src", "test"),
    }


def public_names():
    """What the public headers declare, outside `detail` and private parts."""
    headers = [
        *("Status.h", "api/Adapters.h", "api/QEntropyClass.h", "core/Statistics.h"),
        *("client/Settings.h", "dtls/Group.h", "pool/Source.h", "pool/Storage.h"),
        "client/KeyStorage.h",
    ]
    for header in headers:
        text = re.sub(r"//.*", "", (LIBRARY / header).read_text())
        text = re.sub(r"namespace detail \{.*| (private|protected):.*?\n\};", "", text, flags=re.S)
        yield from re.findall(r"^(?:class|struct|enum class) (\w+)[^;]*?\{", text, re.M)
        yield from re.findall(r"^ *(?!return)(?:virtual |const |__\S+ )*\w+\*? (\w+)\(", text, re.M)
        yield from re.findall(r"^ +([A-Z]\w+)(?: = \w+)?,", text, re.M)


def test_keywords_have_tabs_and_every_public_name():
    lines = (ROOT / "keywords.txt").read_text().splitlines()
    entries = [line for line in lines if line and not line.startswith("#")]
    assert all(re.fullmatch(r"\w+\t(KEYWORD[12]|LITERAL1)", line) for line in entries)
    names = set(public_names()) - {"Pending", "operator"}
    assert {"refill", "MlKem768", "wolfsslSeed", "Storage"} <= names
    assert names | {"SecureUDP"} <= {line.split("\t")[0] for line in entries}


@pytest.mark.parametrize("sketch", sorted(ROOT.glob("examples/*")), ids=lambda path: path.name)
def test_each_example_has_the_current_flags_and_no_real_credentials(sketch):
    assert (sketch / f"{sketch.name}.ino").is_file()
    text = (sketch / "build_opt.h").read_text()
    assert text == build_options(example_profile(text), text), "run extras/host/sync-flags"
    assert not any("qe1;" in path.read_text() for path in sketch.glob("*credentials*"))


def test_dependencies_run_one_way():
    allowed = {
        "support": set(),
        "pool": {"support"},
        "coap": {"support"},
        "dtls": {"support"},
        "client": {"support", "pool", "coap", "dtls"},
        "core": {"support", "pool", "dtls", "client"},
        "platform": {"dtls", "client", "core"},
        "api": {"support", "pool", "dtls", "client", "core", "platform"},
    }
    for path in LIBRARY.glob("*/*"):
        text = path.read_text()
        assert set(re.findall(r'#include "\.\./(\w+)/', text)) <= allowed[path.parent.name], path
        board = re.search(r"#include <(Arduino|WiFi|Udp|esp_|boot|nvs|lwip|freertos|soc)", text)
        assert path.parent.name == "platform" or not board, path


def test_troubleshooting_covers_every_status():
    page = (ROOT / "extras/docs/troubleshooting.md").read_text()
    texts = re.findall(r'(?:return|=)\s+"([^":,;]+)', (LIBRARY / "Status.cpp").read_text())
    assert len(texts) > 30
    missing = {text.strip() for text in texts if text.strip() not in page}
    assert missing <= {"ok", "in progress", "unknown status"}
