"""The manual's Python runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from planted import daily_and_weekly, dated
from saved_models import chronos_2

from tsfoundry.corpus.generators.registry import GENERATORS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def snippets(page):
    return re.findall(r"^```py(?:thon)?\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if snippets(page)], ids=lambda page: str(page.relative_to(ROOT))
)
def test_snippets_run_in_order(page, hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chronos_2().save_pretrained("toy")
    hub.add("model", "amazon/chronos-2", {path.name: path.read_bytes() for path in Path("toy").iterdir()})
    dated(daily_and_weekly(length=6 * 168, variates=3)).to_csv("load.csv")
    registered, namespace = dict(GENERATORS), {"__name__": __name__}
    try:
        for snippet in snippets(page):
            exec(compile(snippet, page.name, "exec"), namespace)
    finally:
        GENERATORS.clear()
        GENERATORS.update(registered)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], file
