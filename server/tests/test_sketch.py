import pytest

from qeaas.credentials import Credentials
from qeaas.sketch import SketchError, prepare

KEY = Credentials("127.0.0.1", 5684, "mixed", id="Ab3dE6gH", key=bytes(32))
MUTUAL = Credentials("127.0.0.1", 5684, "mixed", name="n", ca=b"a", cert=b"b", certkey=b"c")


def write(folder, credentials=KEY, small=False, force=True):
    prepare(folder, credentials, small=small, force=force).write()
    return (folder / "build_opt.h").read_text()


def test_a_placeholder_is_replaced_and_real_credentials_are_not(tmp_path):
    header = tmp_path / "qentropy_credentials.h"
    header.write_text('#define QENTROPY_CREDENTIALS "placeholder"\n')
    write(tmp_path, force=False)
    assert f'"{KEY.encode()}"' in header.read_text()
    assert header.stat().st_mode & 0o777 == 0o600
    with pytest.raises(SketchError, match="--force"):
        write(tmp_path, MUTUAL, force=False)
    assert KEY.encode() in header.read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_users_flags_survive_every_change_of_profile(tmp_path, encoding):
    own = '-DNAME="two words" -D SPLIT\r\n-DDTLS13_MIN_RTX_INTERVAL=77'
    (tmp_path / "build_opt.h").write_text(own, encoding, newline="")
    default = write(tmp_path)
    assert default.endswith(own.replace("\r", "") + "\n")
    assert default.count("DTLS13_MIN_RTX_INTERVAL") == 1
    assert "-DQENTROPY_MUTUAL" in write(tmp_path, MUTUAL)
    assert "-DQENTROPY_ENROLLED_ONLY" in write(tmp_path, small=True)
    assert write(tmp_path) == default


def test_a_flag_in_a_local_code_page_keeps_its_bytes(tmp_path):
    (tmp_path / "build_opt.h").write_bytes(b"-DPLACE=caf\xe9")
    prepare(tmp_path, KEY, small=False, force=True).write()
    assert (tmp_path / "build_opt.h").read_bytes().endswith(b"\n-DPLACE=caf\xe9\n")


def test_a_flag_typed_among_ours_is_kept(tmp_path):
    text = write(tmp_path).replace("-DWC_RNG_SEED_CB", "-DWC_RNG_SEED_CB -DMINE=1")
    (tmp_path / "build_opt.h").write_text(text)
    assert write(tmp_path).split()[-2:] == ["-DQENTROPY_FLAGS_END", "-DMINE=1"]


def test_refusals_write_nothing(tmp_path):
    with pytest.raises(SketchError, match="not a folder"):
        write(tmp_path / "missing")
    with pytest.raises(SketchError, match="--small"):
        write(tmp_path, MUTUAL, small=True)
    assert list(tmp_path.iterdir()) == []
