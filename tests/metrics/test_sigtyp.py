import json
from statistics import fmean

import pytest

from jaxcog.metrics.sigtyp import KEYS, score_file


def test_the_winner_gets_its_published_means(shared):
    found = [
        score_file(path, path.with_name("solutions-0.10.tsv"))
        for path in shared.glob("sigtyp2022/*/mockingbird-i1-0.10.tsv")
    ]
    means = [round(fmean(own[key] for own in found), 4) for key in KEYS]
    assert means == [1.0528, 0.2255, 0.7447, 0.6805]


def test_languages_weigh_the_same_and_a_missing_form_is_wrong(tmp_path, cli):
    gold, ours = tmp_path / "gold.tsv", tmp_path / "ours.csv"
    gold.write_text("COGID\tA\tB\n1-1\tp a t a\t\n2-1\tk i\t\n1-2\t\tm u\n")
    ours.write_text("COGID,A,B\n2-1,k i,x\n1-1,p a d a,\n")
    code, out, err = cli("score", ours, "--reference", gold, "--metrics", "sigtyp", "--json")
    (found,) = json.loads(out)
    assert code == 0 and "B in 1-2" in err
    assert list(found) == ["file", *KEYS]
    assert (found["ed"], found["ned"]) == pytest.approx(((0.5 + 4) / 2, (0.125 + 1) / 2))
