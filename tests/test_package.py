import json
import re
import shutil
import sys
from configparser import ConfigParser
from importlib.metadata import packages_distributions

import pytest

from tests.support import ROOT, python, run


def test_importing_prints_nothing_and_touches_no_network():
    code = """
import contextlib, io, sys
calls, printed = [], io.StringIO()
sys.addaudithook(lambda event, args: event in ("socket.connect", "socket.getaddrinfo") and calls.append(args))
with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
    import absa_hf
print(calls, repr(printed.getvalue()))
"""
    assert python(code) == "[] ''\n"


def test_help_imports_no_heavy_library():
    code = """
import contextlib, sys
from absa_cli.main import main
with contextlib.suppress(SystemExit):
    main(["train", "--help"])
print({"absa_hf", "torch", "transformers"} & sys.modules.keys())
"""
    output = python(code)
    assert "--push-to-hub" in output and output.endswith("set()\n")


def test_every_imported_library_is_required_by_name():
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    required = {line.partition(">")[0] for line in setup["options"]["install_requires"].split()}
    source = "\n".join(path.read_text() for path in ROOT.glob("absa_*/**/*.py"))
    modules = set(re.findall(r"^ *(?:from|import) (\w+)(?:[\w.]* import |[\w.]*$)", source, re.MULTILINE))
    libraries = packages_distributions()
    imported = {libraries[name][0].lower().replace("_", "-") for name in modules - sys.stdlib_module_names}
    assert imported - {"absa-hf"} == required


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_runs_outside_the_checkout(tmp_path, source):
    repository, site, pip = tmp_path / "repository", tmp_path / "site", [sys.executable, "-m", "pip"]
    shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__"))
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
        requirement = next(tmp_path.glob("*.whl"))
    else:
        shutil.copy(ROOT / ".gitignore", repository)
        for command in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "All"]):
            run("git", *command, cwd=repository)
        requirement = f"git+{repository.as_uri()}"
    run(*pip, "install", "--no-deps", "--target", site, requirement)
    shutil.rmtree(repository)

    assert (site / "absa_hf/py.typed").exists() and (site / "absa_hf/dataset_scripts/SHA256SUMS").exists()
    options = {"env": {"PYTHONPATH": str(site)}, "cwd": tmp_path}
    code = "import absa_hf, transformers as t\n"
    code += "print(absa_hf.BUILTIN_MODEL, t.pipeline('absa')('Great soup.')[0]['aspect'])"
    assert python(code, **options) == f"{site / 'absa_hf/builtin'} soup\n"
    line = json.loads(run(site / "bin/absa", "predict", "-", input="Great soup.", **options))
    assert line["tuples"][0]["opinion"] == "Great"
