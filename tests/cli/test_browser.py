"""Every kind of report, in a real browser."""

import os
import shutil

import pytest
from planted import daily_and_weekly, dated
from playwright.sync_api import sync_playwright

from tsfoundry.corpus import AutoGenerator, write_report
from tsfoundry.pretrain import compare_corpora, run_chain

BROWSER = os.environ.get("CHROMIUM") or shutil.which("chromium")
NAME = "<img src=x onerror=document.write(1)>_meters_of_the_north_building_exported_without_a_single_space"
# The browser's own background requests must find no host.
FLAGS = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-quic", "--disable-gpu"]


@pytest.mark.skipif(not BROWSER, reason="needs chromium on PATH, or its path in CHROMIUM")
def test_reports_show_whole_and_offline_on_a_desktop_and_a_phone(tmp_path):
    reference = tmp_path / f"{NAME}.csv"
    dated(daily_and_weekly(length=500, variates=2)).to_csv(reference)
    run = run_chain("debug", tmp_path / "run", reference=reference, suite=str(reference))
    generator = AutoGenerator.from_pretrained(tmp_path / "run/generators" / NAME)
    write_report(generator, reference, tmp_path / "quality.html", scores="none")
    terms = {"training": "debug", "steps": 2, "seeds": 2, "num_series": 32, "length": 128, "workers": 1}
    corpora = {NAME: "real", "prior": "structural"}
    comparison = compare_corpora(corpora, tmp_path / "compare", reference=reference, suite="held-out", **terms)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=FLAGS)
        for report in (run.report, tmp_path / "quality.html", comparison.report):
            for width in (1280, 375):
                page, requested = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
                page.on("request", lambda request, seen=requested: seen.append(request.url))
                page.goto(report.as_uri())
                assert requested == [report.as_uri()]
                assert NAME in page.inner_text("body")
                assert page.locator(".verdict").first.bounding_box()["y"] < 800
                assert page.evaluate("document.images.length && [...document.images].every(each => each.naturalWidth)")
                assert page.evaluate("document.documentElement.scrollWidth") <= width, report
