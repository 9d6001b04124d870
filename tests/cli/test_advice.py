import ast
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mbselect
from mbselect._cli.advice import AS_FLAGS, as_flags
from mbselect._cli.arguments import make_parser

PYTHON = re.compile(r"\w_\w+=|always_include|categorical_features|ass groups|sklearn|to_pandas")


def test_every_phrase_is_one_that_the_library_says():
    sources = (p for p in Path(mbselect.__file__).parent.rglob("*.py") if p.name != "advice.py")
    nodes = (node for path in sources for node in ast.walk(ast.parse(path.read_text("utf-8"))))
    said = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    assert [phrase for phrase in AS_FLAGS if phrase not in said] == []


def test_every_flag_that_is_advised_exists(capsys):
    with pytest.raises(SystemExit):
        make_parser().parse_args(["select", "--help"])
    known = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
    assert set(re.findall(r"--[\w-]+", " ".join(AS_FLAGS.values()))) <= known


def test_a_columns_name_is_left_alone():
    text = "Column 'groups' tells about 'alpha', 'max_tests' and 'environments'."
    assert as_flags(text) == text


@pytest.mark.parametrize(
    ("trouble", "flag"),
    [("counter", "--ignore"), ("leak", "--leaks drop"), ("copies", "--group"), ("wide", "--json")],
)
def test_advice_is_a_flag(run, table, tmp_path, trouble, flag):
    random = np.random.default_rng(1)
    table = {
        "counter": table.sort_values("outcome").assign(row=range(len(table))),
        "leak": table.assign(bill=table["outcome"] == "ill"),
        "copies": pd.concat([table] * 3),
        "wide": table.join(pd.DataFrame(random.normal(size=(400, 70))).add_prefix("x")),
    }[trouble]
    table.to_csv(path := tmp_path / "t.csv", index=False)
    _, out, err = run("select", path, "--target", "outcome", "--always-include", "dose")
    assert flag in out + err
    assert not PYTHON.search(out + err)


def test_the_report_and_json_advise_flags_too(run, table, tmp_path):
    table.assign(bill=table["outcome"] == "ill").to_csv(path := tmp_path / "t.csv", index=False)
    flags = "--target", "outcome", "--json", "--report", (page := tmp_path / "page.html")
    assert "--leaks drop" in json.loads(run("select", path, *flags).out)["notes"][0]
    assert page.read_text("utf-8").count("pass --leaks drop") == 1


@pytest.mark.parametrize("rows_each", [1, 10])
def test_a_selected_case_number_gets_a_note(run, tmp_path, rows_each):
    random = np.random.default_rng(0)
    case = np.sort(random.choice(10**5, 1000 // rows_each, replace=False)).repeat(rows_each)
    age = random.integers(20, 80, 1000)
    y = random.normal(case / 3e4 + age / 20)
    table = pd.DataFrame({"case": case, "age": age, "y": y}).sample(frac=1, random_state=0)
    (table.sort_values("case") if rows_each > 1 else table).to_csv(tmp_path / "t.csv", index=False)
    err = run("select", tmp_path / "t.csv", "--target", "y").err
    assert re.search("column 'case' .* --ignore; .* --group", err)
    assert "'age'" not in err
