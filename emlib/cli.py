"""The `emlib` command. It parses arguments; the work is imported only when it is asked for."""

import argparse
import ast
import signal
import sys
from typing import Any

import emlib
from emlib.errors import EmlibError, counted
from emlib.report import skip_slow_import


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    options = vars(_parser().parse_args(arguments))
    skip_slow_import()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up as for Ctrl-C
    try:
        print(options.pop("run")(**options))
    except (EmlibError, OSError) as error:
        from emlib.report.commands import as_options

        print(f"emlib: {as_options(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("emlib: interrupted; earlier output is unchanged.", file=sys.stderr)
        return 130
    return 0


def _book(p: list[list[str]], out: str | None, solutions: bool, **named: Any) -> str:
    parameters = {name: _value(text) for name, text in p}
    parameters |= {name: value for name, value in named.items() if value is not None}
    return f"Open {emlib.build_book(out, solutions=solutions, parameters=parameters)}"


def _value(text: str) -> Any:
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
    return text if isinstance(value, tuple) else value  # "0,1" may be a decimal comma


def _lam(text: str) -> Any:
    return float(text) if text.lower() == "inf" else _value(text)


def _init(folder: str) -> str:
    return f"Wrote the book to {emlib.init_book(folder)}. Edit it, then run 'emlib book' there."


def _analyze(**options: Any) -> str:
    given = {name: value for name, value in options.items() if value is not None}
    return f"Open {emlib.analyze(**given)}"


def _modes(**options: Any) -> str:
    return f"Wrote {counted(emlib.write_modes(**options), 'mode')} to {options['out']}"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="emlib", description=emlib.__doc__)
    parser.add_argument("--version", action="version", version=f"emlib {emlib.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, run: Any, summary: str) -> Any:
        subparser = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        subparser.set_defaults(run=run)
        return subparser

    add = command("book", _book, "run the notebooks and build the book").add_argument
    add("--data", choices=["simulated", "published"], help="default: simulated")
    add("--noise", nargs="+", metavar="LEVEL", help="fractions; default: 0 0.2")
    add("--seed", metavar="N", help="seeds the simulations and the noise; default: 0")
    add("-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="any parameter")
    add("--out", metavar="DIR", help="the site goes to DIR/html; default: _build")
    add("--no-solutions", dest="solutions", action="store_false", help="a build for students")

    add = command("init", _init, "write an editable copy of the book").add_argument
    add("folder", metavar="DIR")

    model = "SBML, COBRA JSON, YAML or MAT, or text equations"
    bounds = "the medium and knock-outs: reaction, lower, upper"
    analyze = command("analyze", _analyze, "write a report on your own model and table")
    analyze.add_argument("model", metavar="MODEL", help=model)
    analyze.add_argument("table", metavar="TABLE", help="fluxes or expression: text or Excel")
    analyze.add_argument("--out", metavar="DIR", required=True, help="where the report goes")
    add = analyze.add_argument_group("further inputs").add_argument
    add("--samples", metavar="FILE", help="a sample sheet: which columns are samples, and groups")
    add("--deviations", metavar="FILE", help="standard deviations: a file, or a sheet of TABLE")
    add("--rename", metavar="FILE", help="two columns: your id, the model's (-ID flips the sign)")
    add("--bounds", metavar="FILE", help=f"{bounds}, and optionally sample")
    add("--pathways", metavar="FILE", help="sets of genes or reactions: GMT, or two columns")
    add("--modes", metavar="FILE", help="elementary modes, if you have them already")
    add = analyze.add_argument_group("where the table leaves it open").add_argument
    add("--columns", nargs="+", metavar="NAME", help="the headings of the samples")
    add("--kind", choices=["flux", "expression"], help="if the ids could be reactions or genes")
    add("--sheet", metavar="NAME", help="of each workbook that has a sheet of this name")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', if 1,234 is ambiguous")
    add("--scale", help="of expression: linear, log2, log10, ln, log2p1, log10p1 or log1p")
    add("--same-units", action="store_true", default=None, help="though samples differ 30-fold")
    add = analyze.add_argument_group("the analysis").add_argument
    add("--compare", metavar="COLUMN", help="a column of the sample sheet: two groups, or numbers")
    add("--n-pathways", type=int, metavar="N", help="default: as many as the fluxes call for")
    add("--components", dest="n_components", type=int, metavar="N", help="default: up to 3")
    add("--lam", type=_lam, metavar="LAMBDA", help="weight of the imbalance: a number, or inf")

    add = command("modes", _modes, "enumerate a model's elementary modes").add_argument
    add("model", metavar="MODEL", help=model)
    add("--out", metavar="FILE", required=True, help="a CSV file, with a row for each mode")
    add("--bounds", metavar="FILE", help=bounds)
    add("--sheet", metavar="NAME", help="of the bounds' workbook")
    add("--decimal", choices=[".", ","], metavar="MARK", help="of the bounds: '.' or ','")
    return parser
