"""The Python blocks of each page run as one script, with tiny models in place of the ones that are trained."""

import re
import shutil

import pytest

from tests.support import ROOT, python

PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in page.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, taught, backbones, hub, parser, tmp_path):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    code = code.replace("google/flan-t5-base", backbones["seq2path"]).replace("facebook/bart-base", backbones["syngen"])
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(taught(), tmp_path / "runs/my-model")
    if "absa_hf.train(" in code:
        code = f"import absa_hf.training.run\nabsa_hf.training.run.BUILTIN_MODEL = {taught()!r}\n{code}"
    output = python(f"{code}\nprint('finished')", cwd=tmp_path, env=hub.env if "push_to_hub" in code else {})
    assert output.endswith("finished\n")


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    targets = re.findall(r"]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
