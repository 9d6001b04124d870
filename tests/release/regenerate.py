"""Write the files in stored/. Run it from the root of the repository.

Each folder there is a promise made by the release whose commit it is named after, a7e7329 (0.1.0),
2a6d08f or 5e6f6b2, so only that release may write it:

    git worktree add ../mbselect-2a6d08f 2a6d08f
    PYTHONPATH=../mbselect-2a6d08f python tests/release/regenerate.py 2a6d08f

The blankets follow the current code. After a change that is meant to alter them, run this and
read the diff:

    PYTHONPATH=. python tests/release/regenerate.py blankets
"""

import argparse
import hashlib
import inspect
import io
import pickle
import sys
import tarfile
import tempfile
import warnings
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import mbselect

# mbselect comes from the release, but its checkout may have a tests/ too, which must not hide ours.
sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.release.interface import (
    ADDED_SELECTIONS,
    SELECTIONS,
    THIRD_SELECTIONS,
    parameters_of,
    select_as_json,
)
from tests.release.objects import ask
from tests.release.records import (
    FIRST,
    FOLDER,
    PICKLES,
    RELEASES,
    SECOND,
    THIRD,
    plain,
    write_record,
)
from tests.release.searches import CASES, run_case

_MODULES = ("mbselect", "mbselect.ci", "mbselect.datasets", "mbselect.networks", "mbselect.plot")
# Only the package builds a Table, and the other two take what a dict and a tuple take.
_NO_OWN_CONSTRUCTOR = ("Table", "Blankets", "BlanketRules")


class Release(NamedTuple):
    digest: str
    objects: str  # a module, which earlier releases may be unable to import
    modules: tuple
    selections: tuple


_RELEASES = {
    FIRST: Release("c6f3b3e373ba8e2b", "tests.release.objects", _MODULES, (*SELECTIONS,)),
    SECOND: Release(
        "6b3fa35e5af460eb",
        "tests.release.second_objects",
        (*_MODULES, "mbselect.exceptions"),
        (*SELECTIONS, *ADDED_SELECTIONS),
    ),
    THIRD: Release(
        "7b72bf96ac2e292d",
        "tests.release.third_objects",
        (*_MODULES, "mbselect.exceptions"),
        (*SELECTIONS, *ADDED_SELECTIONS, *THIRD_SELECTIONS),
    ),
}


def source_digest():
    """Tell the release from later code, which may carry the same version number."""
    sources = sorted(path.read_text("utf-8") for path in Path(mbselect.__path__[0]).rglob("*.py"))
    return hashlib.sha256("".join(sources).encode()).hexdigest()[:16]


def write_pickles(commit, module):
    objects = module.make_objects()
    with tarfile.open(FOLDER / commit / PICKLES, "w:xz") as archive:
        for name, thing in objects.items():  # before any question leaves a trace in it
            content, member = pickle.dumps(thing, protocol=4), tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    answers = {name: module.answers(name, thing) for name, thing in objects.items()}
    results = {name: plain(ask(test)) for name, test in objects.items() if name in module.TESTS}
    write_record(f"{commit}/answers", answers)
    write_record(f"{commit}/test-results", results)


def signatures(modules):
    """List every public name, with its parameters where they are ours to keep."""
    found = {}
    for module in map(import_module, modules):
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}:{name}"
            if inspect.isclass(thing) and issubclass(thing, Warning):
                found[path] = None  # all but its name is Python's
                continue
            found[path] = None if name in _NO_OWN_CONSTRUCTOR else parameters_of(thing)
            for member, value in inspect.getmembers(thing) if inspect.isclass(thing) else ():
                if member.startswith("_") or inspect.isbuiltin(value):
                    continue
                if not inspect.ismethoddescriptor(value):
                    is_ours = callable(value) and value.__module__.startswith("mbselect")
                    found[f"{path}.{member}"] = parameters_of(value) if is_ours else None
    return found


def flags():
    """List every flag of every command, with values that it takes."""
    parser = import_module("mbselect._cli.arguments").make_parser()
    examples = {"--alpha": ["auto", "0.05"], "--separator": [";", "tab"]}
    examples |= {"--output": ["reduced.csv"], "--report": ["report.html"], "--metric": ["r2"]}
    examples |= {"--fdr": ["0.1"]}
    return {
        f"{command} {flag}": []
        if action.nargs == 0
        else list(action.choices or examples.get(flag, ["3"]))
        for command, subparser in parser._subparsers._group_actions[0].choices.items()
        for action in subparser._actions
        for flag in action.option_strings
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", choices=(*RELEASES, "blankets"))
    if (commit := parser.parse_args().files) == "blankets":
        write_record("blankets", {name: run_case(name) for name in CASES})
        return
    release = _RELEASES[commit]
    if source_digest() != release.digest:
        parser.error(f"{mbselect.__path__[0]} is not {commit}; put that first on PYTHONPATH")
    warnings.simplefilter("ignore", UserWarning)  # of padding and the budget
    (FOLDER / commit).mkdir(exist_ok=True)
    write_pickles(commit, import_module(release.objects))
    write_record(f"{commit}/signatures", signatures(release.modules))
    write_record(f"{commit}/flags", flags())
    with tempfile.TemporaryDirectory() as folder:
        outputs = {name: select_as_json(name, Path(folder)) for name in release.selections}
    write_record(f"{commit}/select", outputs)


if __name__ == "__main__":
    main()
