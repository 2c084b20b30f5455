"""The commands as a user runs them, from start-up to the last file written."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import emlib
from benchmarks.harness import Row, UnavailableError, data_folder, measure
from emlib.datasets import bundled_model, write_example
from emlib.network.rules import genes_in


def command(*arguments):
    def work():
        line = [sys.executable, "-m", "emlib", *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, check=True)

    return work


def help_and_init():
    yield Row("`emlib --help`", measure(command, "--help", repeat=5), "")
    with tempfile.TemporaryDirectory() as out:
        yield Row("`emlib init`", measure(command, "init", out, repeat=2), "")


def modes():
    with tempfile.TemporaryDirectory() as out:
        cost = measure(command, "modes", bundled_model("textbook"), "--out", f"{out}/modes.csv")
    yield Row("`emlib modes`, e_coli_core", cost, f"{cost.value.stdout.split()[1]} modes")


def analyse(title, model, table, *options):
    with tempfile.TemporaryDirectory() as out:
        cost = measure(command, "analyze", model, table, *options, "--out", out)
        shares = pd.read_csv(f"{out}/methods.csv", index_col=0)["variance, all"]
        page = Path(out, "index.html").read_text("utf-8")
    quality = ", ".join(f"{name} explains {share:.0%}" for name, share in shares[:2].items())
    if pathways := re.search(r"\d+ pathways? explains? [^%]*%", page):
        quality = pathways[0]
    return Row(f"`emlib analyze`, {title}", cost, quality)


def analyze_simulated():
    with tempfile.TemporaryDirectory() as folder:
        files = write_example(folder, seed=11)
        yield analyse("Pichia", files["model"], files["fluxes"], "--rename", files["rename"])
        modes = emlib.elementary_modes(emlib.read_network(bundled_model("textbook")))
        weights = pd.DataFrame(np.random.default_rng(11).exponential(size=(30, 8)))
        X = weights.rename("sample {}".format).dot(
            modes.sample(8, random_state=11).reset_index(drop=True)
        )
        emlib.write_table(
            emlib.datasets.add_noise(X, 0.02, "proportional"), Path(folder, "core.csv")
        )
        yield analyse("e_coli_core with its modes", bundled_model("textbook"), f"{folder}/core.csv")


def analyze_many():
    """Far more samples than any table that the analysis was designed on."""
    rng, coli = np.random.default_rng(12), emlib.datasets.simulate_pathways()
    mixed = pd.DataFrame(rng.dirichlet([0.4] * 5, 300), columns=coli.modes.index) @ coli.modes
    X = emlib.datasets.add_noise(mixed[coli.X.columns], 0.04, "proportional", rng)
    human = data_folder("EMLIB_USER_DATA") / "human/Human-GEM.mat"
    genes = genes_in(emlib.read_network(human).rules) + [f"other{n}" for n in range(17_000)]
    patterns = rng.normal(0, 0.3, (300, 3)) @ rng.normal(size=(3, len(genes)))
    counts = rng.poisson(2 ** (rng.normal(5, 2, len(genes)) + patterns))
    gappy = X.mask(rng.random(X.shape) < 0.05)
    for title, model, table in [
        ("300 samples of fluxes with gaps, iJO1366", bundled_model("iJO1366"), gappy),
        ("300 samples of RNA-seq, Human-GEM", human, pd.DataFrame(counts, columns=genes)),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            emlib.write_table(table.rename("s{}".format).T, path := Path(folder, "table.csv"))
            yield analyse(title, model, path)


def analyze_measured():
    data = data_folder("EMLIB_USER_DATA")
    ishii, gerosa = data / "ishii", data / "gerosa"
    for title, model, table in [
        ("Ishii's fluxes", ishii / "iAF1260.xml", ishii / "fluxomics_mmol_per_gDW_per_h.csv"),
        ("Gerosa's fluxes", bundled_model("iJO1366"), gerosa / "MFA_Gerosa_et_al_2015.csv"),
        ("Ishii's transcripts", ishii / "iAF1260.xml", ishii / "transcriptomics_nmol_per_gDW.csv"),
        ("Gerosa's proteins", bundled_model("iJO1366"), gerosa / "protein_abundance_mmol_gCDW.csv"),
        ("Human-GEM", data / "human/Human-GEM.mat", data / "human/Hart2015_RNAseq.txt"),
    ]:
        yield analyse(title, model, table)


def book_of(root, out, *options):
    """`emlib book`, with the package and the chapters that lie in `root`."""
    os.environ["PYTHONPATH"] = str(root)
    os.chdir(root)
    return command("book", "--out", out, *options)


def book():
    """Beside release 0.1, whose book has one chapter less."""
    here = Path(__file__).parent.parent
    with tempfile.TemporaryDirectory() as folder:
        archive = ["git", "archive", "--output", f"{folder}/release.zip", "62c7181"]
        if subprocess.run(archive, cwd=here, capture_output=True).returncode:
            raise UnavailableError("this needs the repository's history")
        shutil.unpack_archive(f"{folder}/release.zip", release := Path(folder, "release"))
        for root in (here, release):  # compile the solvers
            measure(book_of, root, f"{folder}/first/{root.name}", "-p", "draws", 2)
        noise = ["--noise", 0.05, 0.3]
        for title, options in ("", []), (", new noise", noise), (", no change", noise):
            ours, peer = (
                measure(book_of, root, f"{folder}/timed/{root.name}", *options)
                for root in (here, release)
            )
            ran = " against ".join(str(cost.value.stderr.count("  ran ")) for cost in (ours, peer))
            yield Row(f"`emlib book`{title}", ours, f"notebooks run: {ran}", "release 0.1", peer)


def published_book():
    data_folder("EMLIB_DATA")
    with tempfile.TemporaryDirectory() as out:
        cost = measure(command, "book", "--data", "published", "--out", out)
    yield Row("`emlib book --data published`", cost, "")


CASES = [help_and_init, modes, analyze_simulated, analyze_measured, analyze_many]
CASES += [book, published_book]
