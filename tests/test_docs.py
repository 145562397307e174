"""The manual's Python runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from planted import daily_and_weekly, dated

from tsfoundry.corpus.generators.registry import GENERATORS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=lambda page: page.name)
def test_snippets_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dated(daily_and_weekly(length=6 * 168, variates=3)).to_csv("load.csv")
    registered, namespace = dict(GENERATORS), {"__name__": __name__}
    try:
        for snippet in snippets(page):
            exec(compile(snippet, page.name, "exec"), namespace)
    finally:
        GENERATORS.clear()
        GENERATORS.update(registered)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_exist(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
