from pathlib import Path

import pytest

from ensemblage.cli.console import InputError
from ensemblage.cli.files import read_table

WESTERN = ["t(°C)", "20°C", "µg", "pää", "ação", "Größe", "São Paulo", "£12", "it\u2019s", "créée"]
CHINESE = ["年龄", "男", "收入(元)", "BMI指数", "朱镕基", "是否流失"]


def read(text, encoding):
    Path("t.csv").write_bytes(text.encode(encoding))
    return read_table(Path("t.csv"), ["y"])


@pytest.mark.parametrize(("word", "encoding"), [(w, "cp1252") for w in WESTERN] + [(w, "gbk") for w in CHINESE])
def test_one_word_is_enough_and_the_choice_is_told(capsys, word, encoding):
    assert read(f"{word},y\n" + "0.25,1\n" * 99, encoding).names == [word, "y"]
    assert read("x,y\n" + f"{word},1\n" * 99, encoding)["x"][0].as_py() == word
    assert capsys.readouterr().err.count("--encoding") == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("word", ["plain", "Zürich", "上海上"])
def test_unicode_needs_no_mark_and_no_remark(capsys, word, encoding):
    assert read(f"x,y\r\n{word},1\r\n", encoding)["x"].to_pylist() == [word]
    assert not capsys.readouterr().err


@pytest.mark.parametrize(("word", "encoding"), [("Genève", "cp1252"), ("北京", "gbk"), ("北京", "utf-8")])
def test_the_sample_reaches_the_end_and_cuts_no_character(monkeypatch, word, encoding):
    monkeypatch.setattr("ensemblage.cli.decoding._BLOCK_BYTES", 100)
    monkeypatch.setattr("ensemblage.cli.decoding._SAMPLE_BYTES", 600)
    assert read("x,y\n" + "a,1\n" * 999 + f"{word},1\n", encoding)["x"][-1].as_py() == word
    for title in ("", "a", "ab"):
        assert read(f"{title}\rx,y\r" + f"{word},1\r" * 999, encoding)["x"][-1].as_py() == word


@pytest.mark.parametrize(("text", "encoding"), [("Москва,да", "cp1251"), ("都市,はい、東京", "shift_jis")])
def test_a_clear_mess_is_refused(text, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read("x,y\n" + f"{text}\n" * 9, encoding)


def test_predict_remembers_the_encoding_that_fit_found(run):
    Path("t.csv").write_bytes("x,y\n女,是\n男,否\n女,是\n".encode("gbk"))
    run("fit t.csv --target y --model tree")
    Path("one.csv").write_bytes("x\n男\n坏\n".encode("gbk"))
    answers = run("predict t.ens one.csv --keep x")
    assert [row["x"] for row in answers.rows] == ["男", "坏"] and answers.predictions[0] == "否"
