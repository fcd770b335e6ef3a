import json
from statistics import fmean

import pytest

from jaxcog.exceptions import JaxcogError
from jaxcog.filling.scoring import score_file
from jaxcog.metrics.sigtyp import KEYS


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


def test_forms_without_spaces_are_scored_by_phone(tmp_path):
    def table(name, *forms):
        rows = "".join(f"{i}\t\t{form}\n" for i, form in enumerate(forms))
        (tmp_path / name).write_text(f"COGID\tA\tB\n{rows}", encoding="utf-8")
        return tmp_path / name

    spaced_gold = table("a.tsv", "n o t͡ʃ e", "m ã n o")
    spaced = score_file(table("b.tsv", "n o t e", "m a\u0303 n o"), spaced_gold)
    unspaced = table("c.tsv", "note", "mãno")
    assert (spaced["ed"], spaced["ned"]) == (0.5, 0.125)
    assert score_file(unspaced, table("d.tsv", "not͡ʃe", "mãno")) == spaced
    with pytest.raises(JaxcogError, match="B is spaced unlike the reference"):
        score_file(unspaced, spaced_gold)
