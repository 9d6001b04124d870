"""Programs and commands that were written for a release still run."""

import pkgutil
import re

import numpy as np
import pytest

from mbselect import STMBSelector
from tests.release import interactions_default
from tests.release.custom import SpearmanTest
from tests.release.interface import parameters_of, run_command, select_as_json
from tests.release.records import THIRD, assert_as_recorded, read_record, read_releases

SIGNATURES, FLAGS, OUTPUTS = map(read_releases, ("signatures", "flags", "select"))
OWNERS = [(release, path) for release, path in SIGNATURES if "." not in path.split(":")[1]]
BAD_USAGE = 2


def positional(parameters):
    return [parameter for parameter in parameters if "POSITIONAL" in parameter[1]]


@pytest.mark.parametrize(("release", "owner"), OWNERS)
def test_a_signature_gains_only_optional_keywords(release, owner):
    for path, old in read_record(f"{release}/signatures").items():
        if path == owner or path.startswith(f"{owner}."):
            thing = pkgutil.resolve_name(path)
            if old is None:
                continue
            new = parameters_of(thing)
            if release != THIRD:
                new = interactions_default.undo_in_signature(path, new)
            assert positional(new)[: len(positional(old))] == positional(old), path
            assert [parameter for parameter in old if parameter not in new] == [], path
            added = [parameter for parameter in new if parameter not in old]
            assert all(default or kind == "VAR_KEYWORD" for _, kind, default in added), path


@pytest.mark.parametrize(("release", "usage"), FLAGS)
def test_a_flag_is_accepted(release, usage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command, flag = usage.split()
    given = {"--time": ["--event", "y"], "--event": ["--time", "y"]}
    given["--entry"] = ["--time", "t", "--event", "y"]
    target = given.get(flag, ["--target", "y"])
    for value in [[value] for value in FLAGS[release, usage]] or [[]]:
        status, output, messages = run_command(command, "absent.csv", *target, flag, *value)
        if flag in ("-h", "--help"):
            assert (status, f"mbselect {command}" in output) == (0, True)
        else:  # the file is looked for only once the flags are understood
            assert (status, "absent.csv" in messages) == (1, True), messages


def test_an_unknown_flag_is_told_apart_from_an_absent_file():
    assert run_command("select", "absent.csv", "--target", "y", "--unknown")[0] == BAD_USAGE


def test_the_version_is_printed():
    status, output, _ = run_command("--version")
    assert (status, output.split()[0]) == (0, "mbselect")


def settled(result):
    """Keep what a better statistic cannot change, and only the type of the rest."""
    rows = [
        {key: type(value).__name__ for key, value in row.items()}
        | {key: row[key] for key in ("feature", "selected", "role")}
        for row in result["explanation"]
    ]
    types = {key: type(result[key]).__name__ for key in ("mbselect_version", "n_tests")}
    if "notes" in result:  # which list columns in the order of the ranking
        types["notes"] = [sorted(re.findall(r"\w+", note)) for note in result["notes"]]
    return result | types | {"explanation": rows}


@pytest.mark.parametrize(("release", "name"), OUTPUTS)
def test_the_json_keeps_its_keys_and_its_selection(release, name, tmp_path):
    recorded = OUTPUTS[release, name]
    assert_as_recorded(settled(select_as_json(name, tmp_path)), settled(recorded))


def test_the_documented_custom_test_runs():
    cause, noise, e, f = np.random.default_rng(0).normal(size=(4, 1000))
    X, y = np.column_stack([np.exp(cause), cause + e, noise]), cause + f

    test = SpearmanTest().fit(np.column_stack([X, y]))
    assert test.test(1, 3).p_value < 1e-6 < test.test(1, 3, given=[0]).p_value
    selector = STMBSelector(ci_test=SpearmanTest()).set_params(ci_test__min_rows=30)
    assert selector.fit(X, y).blanket_.members == (0,)
    X[::9, 2] = np.nan
    assert selector.set_params(missing="omit").fit(X, y).blanket_.members == (0,)
