import json
import shlex
import shutil

import pytest

from tests.support import INPUTS

CASES = [
    case | {"folder": INPUTS / name}
    for name in ("field", "layouts", "lexicons", "laws")
    for case in json.loads((INPUTS / name / "cases.json").read_text(encoding="utf-8"))
]


def assert_part_of(part, whole):
    if isinstance(part, dict):
        for key, value in part.items():
            assert_part_of(value, whole[key])
    else:
        assert whole == (pytest.approx(part, abs=1e-3) if isinstance(part, float) else part)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_file_from_the_field_gives_its_right_result(case, cli, monkeypatch):
    if "--phonetize" in case["command"] and not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed")
    monkeypatch.chdir(case["folder"])
    code, out, err = cli(*shlex.split(case["command"])[1:])
    expected = case["expected"]
    if expected.get("or_refused") and code == 2:
        assert ", column " in err and len(err.splitlines()) == 1
        return
    assert code == expected["exit"], err
    found = json.loads(out or "{}")
    assert_part_of(expected.get("json", {}), found[0] if isinstance(found, list) else found)
    assert expected.get("stderr_has", "") in err
    if "languages" in expected:
        assert sorted(found["words"]) == expected["languages"]
    for text in expected.get("no_phone_contains", ()):
        assert not [p for phones in found["phones"].values() for p in phones if text in p]
