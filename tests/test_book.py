"""The real book, on both sources of data, in a real browser."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from urllib.parse import unquote, urlparse

import nbformat
import pandas as pd
import pytest

import emlib
from emlib.report.sources import BUNDLED, files_in, source_files

# The simulated build also shows that the chapters survive settings far from the defaults.
SETTINGS = {
    "published": {},
    "simulated": {"noise": [0.15], "seed": 5, "n_components": 1, "noise_model": "proportional"},
}

PROSE = """() => {
  const article = document.querySelector("article").cloneNode(true);
  article.querySelectorAll(".cell_input").forEach(code => code.remove());
  return article.textContent;
}"""
# The texts in computed output whose brightness is near that of the nearest solid background.
FAINT_TEXT = """theme => {
  document.documentElement.dataset.theme = theme;
  const parts = colour => colour.match(/[\\d.]+/g).map(Number);
  const light = ([r, g, b]) => 0.3 * r + 0.6 * g + 0.1 * b;
  const behind = node => {
    const colour = parts(getComputedStyle(node).backgroundColor);
    return (colour[3] ?? 1) > 0.5 ? light(colour) : behind(node.parentElement);
  };
  return [...document.querySelectorAll(".cell_output :is(td, th, p, figcaption, summary)")]
    .filter(node => Math.abs(light(parts(getComputedStyle(node).color)) - behind(node)) < 100)
    .map(node => node.textContent).slice(0, 3);
}"""


def run(*command, cwd=None, **env):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | env
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def uv(*arguments):
    if not os.environ.get("EMLIB_TEST_INSTALL"):
        pytest.skip("set EMLIB_TEST_INSTALL=1; this downloads the dependencies")
    run(sys.executable, "-m", "uv", *arguments)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A clean environment with the wheel, and the newest releases of what it needs."""
    folder = tmp_path_factory.mktemp("clean")
    uv("build", "--out-dir", folder, BUNDLED)
    uv("venv", "--python", sys.executable, folder / "env")
    uv("pip", "install", "--python", folder / "env", *folder.glob("*.whl"))
    # Compiling it all again would take longer than the tests. Python and numba both check that
    # what they find belongs to the source beside it.
    (packages,) = folder.glob("env/lib/*/site-packages")
    for ours, pattern in (Path(sysconfig.get_path("purelib")), "**"), (BUNDLED, "emlib/**"):
        for cache in ours.glob(f"{pattern}/__pycache__"):
            if (twin := packages / cache.relative_to(ours)).parent.is_dir():
                shutil.copytree(cache, twin, dirs_exist_ok=True)
    return folder / "env"


@pytest.fixture(scope="module", params=SETTINGS)
def site(request, tmp_path_factory):
    """The book. Where installing is tested, the installed wheel builds the simulated one."""
    data, folder = request.param, tmp_path_factory.mktemp(request.param)
    command = [sys.executable, "-m", "emlib"]
    env = {"PYTHONPATH": str(BUNDLED)}
    if data == "published":
        request.getfixturevalue("published")
    else:
        if os.environ.get("EMLIB_TEST_INSTALL"):
            command, env = [request.getfixturevalue("installed") / "bin/emlib"], {}
        env["EMLIB_DATA"] = str(folder)  # which is empty
    parameters = {"data": data, "draws": 2, "jobs": 1, **SETTINGS[data]}
    options = [word for pair in parameters.items() for word in ("-p", *pair)]
    run(*command, "book", *options, cwd=folder, **env)
    return folder / "_build/html"


def pages(site):
    return sorted([*site.glob("book/*.html"), *site.glob("notebooks/*.html")])


def is_manual(path):
    source = BUNDLED / "book" / f"{path.stem}.md"
    return path.parent.name == "book" and "_generated" not in source.read_text("utf-8")


def source_of(site):
    return json.loads((site / "downloads/build.json").read_text())["data"]


def test_every_page_works_offline_on_a_phone(site, visit):
    assert len(pages(site)) > 15
    for path in pages(site):
        if source_of(site) == "published" and is_manual(path):
            continue  # it is the same in both builds
        page = visit(path, width=375)
        if page.locator(".math").count():
            page.wait_for_selector("mjx-container svg", state="attached")
            assert not page.locator("[data-mjx-error]").count(), path.name
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path.name
        assert page.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)")
        text = page.evaluate(PROSE)
        assert not re.search(r"&#\d|\*\*[A-Z]", text), path.name
        assert path.stem == "api" or not re.search(r"\bnan\b", text), path.name
        for link in page.eval_on_selector_all("article a[href]", "all => all.map(a => a.href)"):
            if link.startswith("file:"):
                assert (target := site / unquote(urlparse(link).path)).exists(), link
                if anchor := urlparse(link).fragment:
                    assert f'id="{unquote(anchor)}"' in target.read_text("utf-8"), link
        for theme in ("light", "dark"):
            assert page.evaluate(FAINT_TEXT, theme) == [], (path.name, theme)
        if path.parent.name == "notebooks" and path.stem != "verdicts":
            check_goals_and_three_folded_answers(page)


def check_goals_and_three_folded_answers(page):
    assert page.get_by_text("What you will learn").count() == 1, page.url
    answers = page.locator(".emlib-answer")
    assert answers.count() >= 3, page.url
    assert not page.locator(":is(.emlib-answer p, .tag_solution pre):visible").count(), page.url
    answers.first.locator("summary").press("Enter")
    assert answers.first.locator("p").first.is_visible(), page.url


def test_the_reference_spells_fitted_attributes_right(site, visit):
    text = visit(site / "book/api.html").locator("article").first.inner_text()
    assert all(name in text for name in ("components_, loadings_", "objective_", "stability_"))


def test_no_notebook_warns_or_names_this_machine(site):
    for path in site.glob("_sources/notebooks/*.ipynb"):
        outputs = [out for cell in nbformat.read(path, 4).cells for out in cell.get("outputs", [])]
        assert not [out.text for out in outputs if out.get("name") == "stderr"], path.name
        assert str(BUNDLED) not in path.read_text()


def test_the_phone_menu_and_the_search_work(site, visit):
    page = visit(site / "book/index.html", width=375)
    page.locator(".primary-toggle:visible").first.click()
    page.get_by_role("link", name="4.2 Variance explained").locator("visible=true").first.click()
    page.wait_for_url("**/variance.html")
    page = visit(site / "search.html")
    page.goto(f"{page.url}?q=Glycolysis")  # a word of the tables
    page.wait_for_selector("#search-results a[href*='genome']")


def test_the_slider_agrees_with_table_4_1(site, visit):
    table = pd.read_csv(site / "downloads/active_modes-table-4-1.csv")
    page = visit(site / "notebooks/active_modes.html")
    page.get_by_role("link", name="turn the noise up").click()
    widget = page.locator(".emlib-slider")
    for level, rows in table.query("method != 'fewest reactions'").groupby("noise"):
        widget.locator("input").fill(str(round(level * 20)))
        assert widget.locator("output").inner_text() == f"{level:.0%}"
        shown = widget.locator("[role=cell]").all_text_contents()
        for row in rows.itertuples():
            place = shown.index(row.method)
            assert shown[place + 1 : place + 4] == [f"{x:.3f}" for x in (row.AP, row.AUPR, row.AUC)]


def test_the_front_page_quotes_the_run(site, visit):
    table = pd.read_csv(site / "downloads/active_modes-table-4-1.csv")
    assert set(table["noise"]) == set(SETTINGS[source_of(site)].get("noise", [0, 0.2]))
    front = visit(site / "book/index.html").locator("article").first.inner_text()
    for level, rows in table.query("method in ['PMFA', 'PEMA', 'GMF']").groupby("noise"):
        assert f"{rows['AUC'].max():.2f} at {level:.0%} noise" in front
    assert ("not a reproduction" in front) == (source_of(site) == "simulated")


def test_both_builds_tell_the_verdicts_and_say_whether_they_are_recorded(site, visit):
    shown = pd.concat(map(pd.read_csv, site.glob("downloads/verdicts-[4a]*.csv")))
    recorded = emlib.evaluation.recorded_claims()
    assert shown.set_index("claim")["verdict"].to_dict() == recorded.verdicts["verdict"].to_dict()
    front = visit(site / "book/index.html").locator("article").first
    assert recorded.tally("the thesis") in front.inner_text()
    caption = front.locator("figcaption").first.inner_text()
    assert ("Recorded" in caption) == (source_of(site) == "simulated")


def test_the_installed_commands(installed, tmp_path):
    emlib.datasets.write_example(tmp_path)
    for line in (
        "init .",
        "modes model.txt --out modes.csv",
        "analyze model.txt fluxes.csv --modes modes.csv --out .",
    ):
        run(installed / "bin/emlib", *line.split(), cwd=tmp_path)
    assert (tmp_path / "activities.csv").is_file()
    assert source_files(tmp_path) == source_files(BUNDLED)


def test_a_git_url_installs_the_same_files_as_the_wheel(installed, tmp_path):
    uv("pip", "install", "--no-deps", "--target", tmp_path, f"git+{BUNDLED.as_uri()}")
    (package,) = installed.glob("lib/*/site-packages/emlib")
    assert list(files_in(tmp_path / "emlib")) == list(files_in(package))
    assert Path("py.typed") in files_in(package)
