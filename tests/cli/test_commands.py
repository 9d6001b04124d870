import base64
import json
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest

from mbselect import MarkovBlanketSelector
from mbselect._cli import select
from mbselect._comparison import compare

HOSTILE = '=<img src=x>$^_$&"'


def test_json_is_the_librarys_answer_in_format_1(run, path, table):
    status, out, err = run("select", path, "--target", "outcome", "--json", "--alpha", "0.02")
    result = json.loads(out, parse_constant=pytest.fail)
    selector = MarkovBlanketSelector(0.02).fit(table.drop(columns="outcome"), table["outcome"])
    assert (status, err) == (0, "")
    assert result.pop("mbselect_version")
    rows = result.pop("explanation")
    assert result == {
        "format_version": 1,
        "target": "outcome",
        "target_type": "binary",
        "n_rows": 400,
        "algorithm": "auto",
        "alpha": 0.02,
        "n_tests": selector.n_tests_,
        "selected": ["dose", "site"],
        "equivalents": {"dose": [], "site": []},
        "notes": [],
        "fdr": None,
        "leaks": [],
        "cost": None,
        "held_out": None,
    }
    assert rows == [
        row
        | {key: list(row[key]) for key in ("given", "targets", "acts_with")}
        | {"effect": row["effect"] if row["selected"] else None}
        for row in selector.explain()
    ]


def test_an_empty_blanket_is_not_padded_and_its_json_is_valid(run, table, path):
    table.assign(noise=1)[["noise", "outcome"]].to_csv(path, index=False)
    status, out, err = run("select", path, "--target", "outcome", "--json")
    result = json.loads(out, parse_constant=pytest.fail)
    assert (status, result["selected"], result["explanation"][0]["p_value"]) == (0, [], None)
    assert err == f"mbselect: note: {result['notes'][0]}\n"


def test_names_cannot_steer_the_terminal(run, table, path):
    table.rename(columns={"dose": "do\x1b]0;se"}).to_csv(path, index=False)
    out = run("select", path, "--target", "outcome", "--algorithm", "iamb").out
    assert out.startswith("Selected 2 of 3 columns for outcome, from 400 rows.")
    assert r"do\x1b]0;se" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("out.csv", pd.read_csv),
        ("out.CSV.GZ", pd.read_csv),
        ("out.tsv", pd.read_table),
        ("out.parquet", pd.read_parquet),
        ("out.xlsx", pd.read_excel),
    ],
)
def test_output_holds_the_selected_columns_and_the_target(run, table, path, name, load):
    assert run("select", path, "--target", "outcome", "--output", path.parent / name).status == 0
    assert load(path.parent / name).to_dict("list") == table.drop(columns="noise").to_dict("list")


def test_text_stays_text_in_a_spreadsheet(run, table, path):
    table = table.replace({"north": "=1+1", "south": "-"}).rename(columns={"dose": HOSTILE})
    table.to_csv(path, index=False)
    book, text = path.with_name("out.xlsx"), path.with_name("out.csv")
    run("select", path, "--target", "outcome", "--output", book)
    cells = [cell for row in openpyxl.load_workbook(book).active for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert {HOSTILE, "=1+1"} <= {cell.value for cell in cells}

    assert "apostrophe" in run("select", path, "--target", "outcome", "--output", text).err
    written = pd.read_csv(text)
    assert written[f"'{HOSTILE}"].tolist() == table[HOSTILE].tolist()
    assert set(written["site"]) == {"'=1+1", "-"}


@pytest.mark.parametrize("flag", ["--output", "--report"])
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_input_is_never_replaced(run, path, flag, link):
    before, other = path.read_bytes(), path.with_name("other.csv") if link else path
    if link:
        link(path, other)
    status, _, err = run("select", path, "--target", "outcome", flag, other)
    assert (status, path.read_bytes()) == (1, before)
    assert "would replace the input" in err


@pytest.mark.parametrize(
    ("failure", "status"), [(OSError("Disk full"), 1), (KeyboardInterrupt, 130)]
)
def test_a_failure_leaves_every_file_as_it_was(run, path, monkeypatch, failure, status):
    def fail(*_):
        raise failure

    monkeypatch.setattr(select, "make_report", fail)
    (old := path.with_name("old.csv")).write_text("earlier")
    flags = ["--output", old, "--report", path.with_name("page.html")]
    assert run("select", path, "--target", "outcome", *flags).status == status
    assert old.read_text() == "earlier"
    assert sorted(path.parent.iterdir()) == [old, path]


def test_the_report_is_self_contained_and_names_stay_text(run, table, path):
    table.rename(columns={"dose": HOSTILE, "outcome": "</title><b>"}).to_csv(path, index=False)
    page = path.with_name("page.html")
    assert run("select", path, "--target", "</title><b>", "--report", page)[::2] == (0, "")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(page.read_text("utf-8"))
    assert HOSTILE in texts
    assert not {"b", "script", "link", "a"} & {tag for tag, _ in tags}
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    assert len(sources) == 5
    for source in sources:
        picture = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
        assert HOSTILE in ElementTree.fromstring(picture).itertext()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("select table.csv --target outcom", 1, "Did you mean 'outcome'?"),
        ("select absent.csv --target outcome", 1, "absent.csv: No such file"),
        ("select . --target outcome", 1, "directory"),
        ("select table.csv", 2, "--target"),
        ("select table.csv --target outcome --alpha 5", 2, "between 0 and 1"),
        ("select table.csv --target outcome --algorithm best", 2, "stmb"),
        ("select table.csv --target outcome --encoding klingon", 1, "unknown"),
        ("select table.csv --target outcome --output out.doc", 1, ".parquet"),
        ("select table.csv --target outcome --output no/out.csv", 1, "does not exist"),
        ("select table.csv --target outcome --output a.csv --report a.csv", 1, "other output"),
        ("select table.csv --target outcome --ignore outcome", 1, "names the target"),
        ("compare table.csv --target outcome --splits 1", 1, "--splits"),
        ("", 2, "select,compare,demo"),
    ],
)
def test_an_error_is_one_line(run, path, monkeypatch, arguments, status, message):
    monkeypatch.chdir(path.parent)
    outcome = run(*arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert message in outcome.err


def test_a_missing_extra_is_named(run, path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert "'cli' extra" in run("select", path, "--target", "outcome").err


@pytest.mark.parametrize(("target", "style"), [("outcome", ".1%"), ("dose", ".4g")])
def test_compare_prints_the_shared_comparison(run, path, table, target, style):
    out = run("compare", path, "--target", target, "--splits", 2).out
    scores = compare(table.drop(columns=target), table[target], 2)
    assert {score.selector for score in scores} == {"STMB", "IPCMB", "JMI", "All columns"}
    for score in scores:
        assert re.search(rf"^{score.selector} +{score.error:{style}} ", out, re.MULTILINE)


WITHOUT_EXTRAS = """
import runpy, sys
from importlib.machinery import PathFinder

class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        extras = "pandas matplotlib pyarrow polars openpyxl tqdm dask networkx".split()
        return None if name in extras else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)] = Finder
runpy.run_module("mbselect", run_name="__main__")
"""


def test_the_demo_needs_no_extra(tmp_path):
    command = [sys.executable, "-c", WITHOUT_EXTRAS, "demo"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0
    assert re.fullmatch(r"(mbselect: compiling its kernels.*\n)?", done.stderr)
    assert done.stdout.count("All columns") == 3
    for name in ("true graph", "STMB", "IPCMB"):
        assert re.search(rf"^{name} +1, 2, 3, 4 +5\b", done.stdout, re.MULTILINE)
