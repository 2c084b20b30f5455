"""`emlib analyze` and `emlib modes`, as a biologist would run them."""

import json
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import matplotlib as mpl
import nbformat
import numpy as np
import pandas as pd
import pytest

import emlib
from emlib.cli import main
from emlib.datasets import bundled_model, load_pichia, write_example
from emlib.report import standalone

CASES = Path(__file__).parent / "cases"
BRANCH = CASES / "long-format" / "model.txt"
FLUXES = pd.DataFrame(
    {"wt": [100, 70, 30], "ko": [100, 35, 65], "other": [80, 20, 60]},
    pd.Index(["up", "conv", "side"], name="reaction"),
)


def run(*arguments):
    return main([str(argument) for argument in arguments])


def result(out, name):
    return pd.read_csv(out / f"{name}.csv", index_col=0)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    files = write_example(folder)
    options = {"samples": files["samples"], "rename": files["rename"], "compare": "substrate"}
    words = [word for key, value in options.items() for word in (f"--{key}", value)]
    line = ["analyze", files["model"], files["fluxes"], *words, "--out", folder / "report"]
    assert run(*line) == 0
    return folder / "report", line, emlib.run_analysis(files["model"], files["fluxes"], **options)


@pytest.fixture
def take(monkeypatch, tmp_path, capsys):
    """Run the command up to the page. Give the analysis, or None, and what was printed."""
    made = []
    monkeypatch.setattr(standalone, "run_report", lambda analysis, _: made.append(analysis))
    monkeypatch.setattr(standalone, "write_report", lambda *_: None)

    def command(*arguments):
        status = run("analyze", *arguments, "--out", tmp_path / "out")
        return None if status else made[-1], " ".join(capsys.readouterr().err.split())

    return command


def test_the_command_gives_the_numbers_of_the_analysis_in_memory(example):
    out, _, analysis = example
    tables = {
        "scores": analysis.scores,
        "loadings": analysis.loadings.T,
        "methods": analysis.variance,
        "pathway-fluxes": analysis.pathways.T,
        "pathway-weights": analysis.weights,
        "pathway-summary": analysis.overview,
        "completed-fluxes": analysis.completed.T,
        "comparison": analysis.comparison,
    }
    for name, table in tables.items():
        written = result(out, name).select_dtypes("number")
        # pandas reads the last digits loosely.
        np.testing.assert_allclose(written, table, 1e-13, 1e-15, err_msg=name)
    with ZipFile(out / "escher-pathways.zip") as archive:
        first = json.loads(archive.read(archive.namelist()[0]))
    assert first == analysis.pathways.iloc[0].to_dict()


def test_the_documented_files_keep_their_columns(example):
    out, components = example[0], [f"component {n}" for n in (1, 2, 3)]
    columns = {
        "loadings": ["reaction", *components, "name", "subsystem", "measured"],
        "scores": ["sample", *components],
        "activities": ["mode", "activity", "low", "high", "frequency", "status"],
        "weights": ["mode", *example[2].X.index],
        "input-check": ["check", "status", "detail"],
        "imbalance": ["sample", "imbalance"],
        "methods": ["method", "variance, all", "variance", "imbalance", "reactions", "wrong way"],
    }
    assert {name: list(result(out, name).reset_index()) for name in columns} == columns
    assert result(out, "loadings")["measured"].sum() == 22
    activity = result(out, "activities")["activity"]
    assert emlib.ranking_metrics(activity, load_pichia().active).auc > 0.85


def test_the_example_opens_with_its_answer_and_no_warning(example, visit):
    out, _, analysis = example
    page = visit(out / "index.html", width=375)
    assert (
        f"{len(analysis.pathways)} pathways explain"
        in page.locator("blockquote").first.inner_text()
    )
    assert not page.locator(".warning").count()
    assert "in 'methanol 2', for 'GAPD'" in page.locator("main").inner_text()
    settings = result(out, "settings")["value"]
    assert (settings["renamed"], settings["signs flipped"]) == ("qO2 → EX_O2", "EX_O2")
    for link in page.locator("a").all():
        target = link.get_attribute("href")
        assert page.locator(target).count() if target[0] == "#" else (out / target).is_file()
    assert len(list(out.glob("figures/pathway-[0-9]*.svg"))) == len(analysis.pathways)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_bad_rerun_changes_nothing(example, capsys, tmp_path):
    out, line, _ = example
    before = snapshot(out)
    (tmp_path / "bad.csv").write_text("id,a,b\nPGI,1,oops\nFBA,2,3\nPYK,1,2\n")
    assert run(*line[:2], tmp_path / "bad.csv", "--out", out) == 1
    message = capsys.readouterr().err
    assert "bad.csv" in message and "oops" in message
    assert len(message.splitlines()) == 1
    assert run(*line[:2], out / "completed-fluxes.csv", "--out", out) == 1
    assert "this run would replace" in capsys.readouterr().err
    assert snapshot(out) == before


def test_the_notebook_reruns_to_the_same_page(tmp_path):
    FLUXES.to_csv(tmp_path / "t.csv")
    emlib.analyze(BRANCH, tmp_path / "t.csv", tmp_path, lam=np.inf, progress=False)
    line = [sys.executable, "-m", "papermill", "analysis.ipynb", "again.ipynb"]
    subprocess.run(line, cwd=tmp_path, check=True, capture_output=True)
    first, again = (
        [
            output["data"]
            for cell in nbformat.read(tmp_path / name, 4).cells
            for output in cell.get("outputs", [])
            if "<img" not in output["data"].get("text/html", "")
        ]
        for name in ("analysis.ipynb", "again.ipynb")
    )
    assert first == again and len(first) > 20


def test_users_text_stays_text(tmp_path, visit):
    folder = tmp_path / 'it\'s "{odd}" $HOME\\n é'
    folder.mkdir()
    names = ["<script>alert(1)</script>", "=1+1", "{glue}`x`", "$a_$ **b** [c](d)", "<img src=x>"]
    (folder / "<b>model.txt").write_text(
        "external: {in}, @out\n[<script>alert(2)</script>]\n"
        "up: {in} -> A | =cmd()\nb: A -> @out\nc: A ->\n"
    )
    fluxes = np.random.default_rng(0).uniform(1, 5, (5, 2)) @ [[1, 1, 0], [1, 0, 1]]
    pd.DataFrame(fluxes, names, ["up", "b", "c"]).to_csv(folder / "{t}.csv")
    pd.DataFrame({"<u>$x$": ["<i>"] * 3 + ["_y"] * 2}, names).to_csv(folder / "s.csv")
    out = folder / "out"
    files = [folder / "<b>model.txt", folder / "{t}.csv", "--samples", folder / "s.csv"]
    assert run("analyze", *files, "--compare", "<u>$x$", "--out", out) == 0
    page = visit(out / "index.html", width=375)
    text = page.locator("main").text_content()
    assert all(name in text for name in [*names, "<b>model.txt", "{t}.csv", "{in}", "<u>$x$"])
    assert "too few samples" in text and page.locator(".warning").count()
    assert not page.locator("script, i, u, pre, img[src=x], a[href=d]").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert "'=1+1" in result(out, "scores").index
    assert result(out, "loadings")["name"]["up"] == "'=cmd()"
    exec(nbformat.read(out / "analysis.ipynb", 4).cells[1].source, given := {})
    assert given["table"] == str(files[1]) and given["options"]["compare"] == "<u>$x$"


def test_objects_from_python_two_samples_and_the_callers_style(tmp_path):
    X = FLUXES.T.iloc[:2].set_axis(["average", "SD"])
    with mpl.rc_context({"text.usetex": True, "backend": "agg"}):
        before = mpl.rcParams.copy()
        page = emlib.analyze(emlib.read_network(BRANCH), X, tmp_path, progress=False).read_text()
        assert mpl.rcParams == before
    assert list(result(tmp_path, "scores").index) == ["average", "SD"]
    assert "Two samples cannot show" in page
    assert "put your DataFrame here" in (tmp_path / "analysis.ipynb").read_text("utf-8")


@pytest.mark.parametrize("compare", ["dose", "batch"])
def test_a_report_on_too_many_samples_to_name(tmp_path, compare):
    rng = np.random.default_rng(0)
    sheet = pd.DataFrame({"dose": np.linspace(0.1, 0.9, 60)}).rename("s{}".format)
    sheet["batch"] = np.where(sheet["dose"] > 0.5, "late", "early")
    X = pd.DataFrame({"up": 1, "conv": sheet["dose"], "side": 1 - sheet["dose"]})
    X *= rng.normal(1, 0.01, X.shape)
    emlib.analyze(BRANCH, X, tmp_path, samples=sheet, compare=compare, progress=False)
    effects = result(tmp_path, "comparison").set_index("name")["effect"]
    assert effects["conv"] == pytest.approx({"dose": 1, "batch": 0.41}[compare], abs=0.02)
    figure = (tmp_path / "figures" / "pathway-use.svg").read_text("utf-8")
    assert {"dose": "60 samples", "batch": "early"}[compare] in figure and "s59" not in figure


def test_the_command_says_what_it_took(tmp_path, capsys, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    FLUXES.reindex([*FLUXES.index, "PFK"], fill_value=1).assign(note="x").to_csv(tmp_path / "t.csv")
    (tmp_path / "s.csv").write_text("sample,strain\nwt,a\nko,b\n")
    (tmp_path / "m.txt").write_text(BRANCH.read_text())
    assert run("analyze", "~/m.txt", "~/t.csv", "--samples", "~/s.csv", "--out", "~/out") == 0
    said = " ".join(capsys.readouterr().err.split())
    assert "fluxes for 2 samples: 'wt', 'ko'. The ids match 3 reactions" in said
    assert set(result(tmp_path / "out", "left-out")["label"]) == {"PFK", "other", "note"}
    assert run("modes", "~/m.txt", "--out", "~/modes.csv") == 0
    assert (tmp_path / "modes.csv").exists()


def test_errors_name_the_commands_options(take, tmp_path):
    table = tmp_path / "t.csv"
    FLUXES.assign(ko=1000 * FLUXES["ko"]).to_csv(table)
    analysis, said = take(BRANCH, table)
    assert analysis is None and "of 'ko' are about 1,000 times" in said and "`--same-units`" in said
    assert len(take(BRANCH, table, "--same-units")[0].X) == 3
    assert list(take(BRANCH, table, "--columns", "wt", "oth*")[0].X.index) == ["wt", "other"]
    assert "`--components` must be" in take(BRANCH, table, "--same-units", "--components", 3)[1]
    assert "`--lam`" in take(BRANCH, table, "--lam", "0,1")[1]
    assert "`--samples`" in take(BRANCH, table, "--compare", "strain")[1]


def test_one_workbook_may_hold_every_input(take, tmp_path):
    book = tmp_path / "all.xlsx"
    with pd.ExcelWriter(book) as writer:
        (FLUXES / 50).to_excel(writer, sheet_name="SD")
        FLUXES.to_excel(writer, sheet_name="flux")
        pd.DataFrame({"strain": ["a", "b"]}, ["wt", "ko"]).to_excel(writer, sheet_name="design")
    assert "`--sheet`" in take(BRANCH, book)[1]
    analysis, _ = take(BRANCH, book, "--sheet", "flux", "--deviations", "SD", "--samples", "design")
    assert analysis.deviations["conv"].to_dict() == {"wt": 1.4, "ko": 0.7}
    assert analysis.samples["strain"].tolist() == ["a", "b"]
    assert "fluxes themselves" in take(BRANCH, book, "--sheet", "flux", "--deviations", book)[1]
    assert "typo.csv" in take(BRANCH, book, "--sheet", "flux", "--deviations", "typo.csv")[1]


def test_the_decimal_mark_reaches_every_input(take, tmp_path):
    texts = {
        "table": "id\twt\tko\nup\t3,000\t4,000\nconv\t1,000\t3,000\n",
        "deviations": "id\twt\tko\nup\t1,100\t1,200\nconv\t1,300\t1,400\n",
        "samples": "sample\tdose\nwt\t1,500\nko\t2,500\n",
        "bounds": "reaction\tlower\tupper\nup\t0\t9,500\n",
    }
    for name, text in texts.items():
        (tmp_path / f"{name}.tsv").write_text(text)
    words = [word for name in list(texts)[1:] for word in (f"--{name}", tmp_path / f"{name}.tsv")]
    assert "`--decimal" in take(BRANCH, tmp_path / "table.tsv", *words)[1]
    for mark, unit in (",", 1), (".", 1000):
        analysis = take(BRANCH, tmp_path / "table.tsv", *words, "--decimal", mark)[0]
        found = [table.iloc[0, 0] for table in (analysis.X, analysis.deviations, analysis.samples)]
        assert [*found, analysis.net.upper[0]] == pytest.approx(unit * np.array([3, 1.1, 1.5, 9.5]))


TWO, THREE = ["wt", "ko"], ["s1", "s2", "s3"]


@pytest.mark.parametrize(
    ("case", "samples", "words"),
    [
        ("statistics-read-as-samples/counts_plus_stats.csv", ["wt_1", "wt_2", "ko_1", "ko_2"], ""),
        ("statistics-read-as-samples/cuffdiff.tsv", ["value_1", "value_2"], ""),
        ("statistics-read-as-samples/proteinGroups.txt", 3, "LFQ"),
        ("statistics-read-as-samples/v13.gct", THREE, ""),
        ("statistics-read-as-samples/mean_sd.csv", THREE, "Left out 2 headings"),
        ("statistics-read-as-samples/deseq2.csv", None, "sample"),
        ("statistics-read-as-samples/quant.sf", None, "one sample"),
        ("intervals-read-as-samples/ci.csv", TWO, "with deviations"),
        ("intervals-read-as-samples/avg_sd.csv", TWO, "with deviations"),
        ("intervals-read-as-samples/one_fit.csv", None, "one sample"),
        ("intervals-read-as-samples/long.csv", None, "one sample"),
        ("intervals-read-as-samples/media.csv", ["LB", "M9", "SD", "YPD"], ""),
        ("mean-plus-minus-sd/fluxes.csv", TWO, "with deviations"),
        ("long-format/tidy.csv", TWO, "3 reactions"),
        ("header-below-row-100/series.txt", ["GSM1", "GSM2", "GSM3"], ""),
        ("featurecounts-exon-lists/counts.txt", 3, "4 genes"),
        ("symbols-read-as-fluxes/tpm.csv", None, "chance"),
        ("split-fluxes/reverse_rows.csv", TWO, "forward minus backward"),
        ("entrez-to-transcripts/genes.csv", 2, ""),
        ("duplicate-gene-rows/probes.csv", 2, "gB"),
        ("gene-labels/genes.csv", 2, "3 genes"),
        ("saved-by-excel/windows-1252.csv", 3, "30 °C"),
        ("saved-by-excel/unicode-text.txt", 3, ""),
        ("saved-by-excel/replicates.csv", 4, "'ko"),
        ("saved-by-excel/two-header-rows.csv", 4, "'ko"),
        ("saved-by-excel/merged-headings.xlsx", 4, "'KO"),
        ("saved-by-excel/uncalculated.xlsx", None, "formula"),
        ("saved-by-excel/gene-as-date.csv", 2, "date"),
        ("boundary-with-exchange/fluxes.csv", 3, ""),
        ("unflagged-boundary/fluxes.csv", 3, ""),
        ("one-broken-rule/genes.csv", 2, "'odd'"),
    ],
)
def test_cases(take, case, samples, words):
    analysis, said = take(next((CASES / case).parent.glob("model.*")), CASES / case)
    assert words in said
    if samples is None:
        assert analysis is None
    else:
        assert samples in (list(analysis.X.index), len(analysis.X)), said
        assert words in " ".join(analysis.check.findings["detail"])


def test_the_values_of_the_cases(take):
    def values(case, *options):
        return take((CASES / case).with_name("model.txt"), CASES / case, *options)[0]

    assert values("split-fluxes/reverse_rows.csv").X["conv"].tolist() == [70, 35]
    assert values("mean-plus-minus-sd/fluxes.csv").deviations["conv"].tolist() == [2, 3]
    signs = CASES / "saved-by-excel" / "rename-with-sign.csv"
    flipped = values("saved-by-excel/replicates.csv", "--rename", signs)
    assert flipped.X["b"].tolist() == [-1, -2, -3, -5] and flipped.settings["signs flipped"] == "b"
    entrez = values("entrez-to-transcripts/genes.csv", "--scale", "log2")
    assert entrez.X["r1"].tolist() == pytest.approx([5.5, 6.5])


@pytest.mark.parametrize(
    ("model", "status", "said"),
    [
        ("boundary-with-exchange/model.xml", 0, "Wrote 2 modes"),
        ("unflagged-boundary/model.xml", 0, "Wrote 1 mode "),
        ("models/inequality-row.mat", 0, "Wrote 1 mode "),
        ("one-broken-rule/model.txt", 0, "'odd'"),
        ("models/comma-in-coefficient.xml", 1, "line "),
        ("models/capital-false.xml", 1, "line "),
        ("models/submodels.xml", 1, "submodel"),
    ],
)
def test_the_models_of_the_cases(model, status, said, tmp_path, capsys):
    assert run("modes", CASES / model, "--out", tmp_path / "modes.csv") == status
    assert said.lower() in "".join(capsys.readouterr()).lower()


def test_modes_names_blocked_reactions_and_dead_ends(tmp_path, capsys):
    model, out = CASES / "modes-silent-on-blocked" / "model.txt", tmp_path / "modes.csv"
    assert run("modes", model, "--out", out) == 0
    said = capsys.readouterr()
    assert "Wrote 1 mode to" in said.out
    assert "'grow', 'cx'. Dead ends, which no reaction balances: 'D'." in " ".join(said.err.split())
    (tmp_path / "ko.csv").write_text("reaction,lower,upper\nside,0,0\n")
    assert run("modes", BRANCH, "--bounds", tmp_path / "ko.csv", "--out", out) == 0
    assert result(tmp_path, "modes")["side"].tolist() == [0]


def test_modes_round_trip_and_never_overwrite(tmp_path, capsys):
    files, out = write_example(tmp_path), tmp_path / "modes.csv"
    for _ in range(2):
        assert run("modes", files["model"], "--out", out) == 0
    study = load_pichia()
    pd.testing.assert_frame_equal(
        emlib.read_modes(out, study.network), study.modes, check_index_type=False
    )
    before = snapshot(tmp_path)
    assert run("modes", files["model"], "--out", files["fluxes"]) == 1
    assert "did not write" in capsys.readouterr().err
    assert run("modes", bundled_model("iJO1366"), "--out", out) == 1
    assert "emlib analyze" in capsys.readouterr().err
    assert snapshot(tmp_path) == before
