"""Write the files in stored/. Run it from the root of the repository.

Everything but the blankets is a promise made by 0.1.0, so only that release may write it:

    git worktree add ../mbselect-0.1.0 a7e7329
    PYTHONPATH=../mbselect-0.1.0:. python tests/release/regenerate.py release

The blankets follow the current code. After a change that is meant to alter them, run this and
read the diff:

    PYTHONPATH=. python tests/release/regenerate.py blankets
"""

import argparse
import hashlib
import inspect
import io
import pickle
import tarfile
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import mbselect
from tests.release.interface import SELECTIONS, parameters_of, select_as_json
from tests.release.objects import TESTS, answers, ask, make_objects
from tests.release.records import PICKLES, plain, write_record
from tests.release.searches import CASES, run_case

_RELEASE_DIGEST = "c6f3b3e373ba8e2b"
_MODULES = ("mbselect", "mbselect.ci", "mbselect.datasets", "mbselect.networks", "mbselect.plot")
# Only the package builds a Table, and the other two take what a dict and a tuple take.
_NO_OWN_CONSTRUCTOR = ("Table", "Blankets", "BlanketRules")


def source_digest():
    """Tell the release from later code, which may carry the same version number."""
    sources = sorted(path.read_text("utf-8") for path in Path(mbselect.__path__[0]).rglob("*.py"))
    return hashlib.sha256("".join(sources).encode()).hexdigest()[:16]


def write_pickles():
    objects = make_objects()
    with tarfile.open(PICKLES, "w:xz") as archive:
        for name, thing in objects.items():  # before any question leaves a trace in it
            content, member = pickle.dumps(thing, protocol=4), tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    write_record("answers", {name: answers(name, thing) for name, thing in objects.items()})
    write_record("test-results", {name: plain(ask(objects[name])) for name in TESTS})


def signatures():
    """List every public name, with its parameters where they are ours to keep."""
    found = {}
    for module in map(import_module, _MODULES):
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}:{name}"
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
    examples |= {"--output": ["reduced.csv"], "--report": ["report.html"]}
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
    parser.add_argument("files", choices=("release", "blankets"))
    if parser.parse_args().files == "blankets":
        write_record("blankets", {name: run_case(name) for name in CASES})
        return
    if source_digest() != _RELEASE_DIGEST:
        parser.error(f"{mbselect.__path__[0]} is not release 0.1.0; put that first on PYTHONPATH")
    warnings.simplefilter("ignore", UserWarning)  # of padding and the budget
    write_pickles()
    write_record("signatures", signatures())
    write_record("flags", flags())
    with tempfile.TemporaryDirectory() as folder:
        write_record("select", {name: select_as_json(name, Path(folder)) for name in SELECTIONS})


if __name__ == "__main__":
    main()
