import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import loadmat

from emlib import (
    InputError,
    LimitError,
    Network,
    map_expression,
    read_bounds,
    read_deviations,
    read_modes,
    read_network,
    read_pathways,
    read_samples,
    read_table,
)
from emlib.datasets import bundled_model
from emlib.io import grid
from emlib.io.export import write_table

NAN = np.nan
NET = Network(
    np.zeros((1, 7)),
    -1,
    1,
    ["PGI", "PFK", "EX_glc(e)", "ACt", "ACT", "PYK", "ENO"],
    rules=["b1 or 0042", "ENSG00000000419.3", "F01G4.2", "26.1 or 26.2", "1234 and 77", "", "eno"],
)
CLEAN = pd.DataFrame({"PGI": [1.5, 2], "PFK": [-3, 1234.5]}, ["a", "b"])


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    """Write text, or sheets given as lists of rows, to a file."""
    folder = tmp_path_factory.mktemp("it's a folder")

    def save(content=None, name="table.csv", **sheets):
        if not sheets:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
            return folder / name
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(folder / "table.xlsx")
        return folder / "table.xlsx"

    return save


def assert_reads(table, expected):
    pd.testing.assert_frame_equal(
        table, expected.astype(float), check_names=False, check_exact=True, check_column_type=False
    )


NUMBERS = st.floats(-1e9, 1e9) | st.integers(-5000, 5000).map(float) | st.just(NAN)


@st.composite
def tables(draw):
    ids = draw(st.lists(st.sampled_from(["PGI", "PFK", "EX_glc(e)"]), min_size=2, unique=True))
    names = ["wild type", "Δzwf, day 2", "mu=0.2;x", '5" dish', "0.1", "007", "=1+1", "NA"]
    samples = draw(st.lists(st.sampled_from(names), min_size=2, max_size=5, unique=True))
    values = [[draw(NUMBERS) for _ in ids] for _ in samples]
    table = pd.DataFrame(values, samples, ids)
    table.iloc[:, 0] = np.arange(len(samples)) + 0.5
    return table


@settings(max_examples=120)
@given(tables(), st.data())
def test_any_way_of_saving_gives_the_same_table(save, table, data):
    def either(*options):
        return data.draw(st.sampled_from(options))

    delimiter, decimal = either((",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","))
    gap, spell = either("", "NA", "n.d."), either(str, str.lower, "R_{}".format, " {} ".format)
    cells = table.map(lambda x: gap if np.isnan(x) else repr(x).replace(".", decimal))
    cells = cells.rename(columns=spell)
    cells = either(cells, cells.T)
    if either(False, True):
        cells.insert(either(0, cells.shape[1]), "remark", "as measured, twice")
    rows = [[either("", "id"), *cells.columns], *cells.reset_index().to_numpy().tolist()]
    rows.insert(either(0, 1, 2), either([], [""] * len(rows[0])))
    rows = [*either([], [["Table 1: fluxes, by 13C; 2024"]]), *rows, *either([], [["* a note"]])]
    text = io.StringIO()
    quoting, end = either(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), either("\n", "\r\n", "\r")
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=end).writerows(rows)
    found = read_table(save(either("", "\ufeff") + text.getvalue()), NET)
    assert_reads(found, table[NET.reactions.intersection(table.columns, sort=False)])


PIECES = [
    *',;\t\n\n" ',
    "PGI",
    "PFK",
    "b1",
    "1",
    "2.5",
    "1,234",
    "a",
    "NA",
    "inf",
    "sep=;",
    "±",
    "b",
]


@settings(max_examples=200)
@given(st.binary(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_file_gives_a_table_or_an_input_error(save, content):
    path = save(content)
    for read in (
        lambda: read_table(path, NET),
        lambda: read_modes(path, NET),
        lambda: read_samples(path, ["a", "1"]),
        lambda: read_bounds(path, NET, ["a"]),
        lambda: pd.Series(read_pathways(path, NET)),
        lambda: read_deviations(path, NET, CLEAN),
        lambda: read_table(save("id,a,b\nPGI,1,2", "other.csv"), NET, rename=path),
    ):
        try:
            table = read()
        except InputError as error:
            assert ".csv: " in str(error)
        else:
            assert table.size and table.index.is_unique


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\nid;a;b\nPGI;1,5;2\nPFK;−3;1.234,5\n",
        'id,a,b\nPGI,1.5,2\nPFK,-3,"1,234.5"\n',
        "id;a;b\nPGI;1,5;2\nPFK;-3;1\u202f234,5\n",
        '"a" "b"\n"PGI" 1.5 2\n"PFK" -3 1234.5\n',
        "a\tb\nPGI\t1.5\t2\nPFK\t-3\t1234.5\n",
        "id    a    b\nPGI   1.5  2\nPFK   -3   1234.5\n",
        "id,a,b\nPGI,1.5,2,\nPFK,-3,1234.5,\n",
        "no,name,id,EC,a,b\n1,isomerase,PGI,5.3.1.9,1.5,2\n2,kinase,PFK,2.7.1.11,-3,1234.5\n",
        "id,gene,a,b\nPGI,b1,1.5,2\nPFK,F01G4.2,-3,1234.5\n",
        ",glucose,\nid,a,b\n,mmol/h,mmol/h\nPGI,1.5,2\nid,a,b\nPFK,-3,1234.5\nTotal,0,0\n",
        "id,a,b,Mean,unused\nPGI,1.5,2,1.75,\nPFK,-3,1234.5,600,\n",
        "a,b,id\n1.5,2,PGI\n-3,1234.5,PFK\n",
        "sample,strain,PFK,time,PGI\nunit,,mM,h,mM\na,wt,-3,1,1.5\nb,wt,1234.5,2,2\nBy me, today\n",
        'id,note,a,b\nPGI,"two\nlines",1.5,2\nPFK,"so" called,-3,1234.5\n',
    ],
)
def test_layouts(save, text):
    assert_reads(read_table(save(text), NET), CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (" \n,,\n", "empty"),
        ("id,a\nPGI,1\nPFK,2", "only one sample"),
        ("id,a,b\nPGI,1,1\nPFK,2,2", "Nothing varies"),
        ("id,a,b\nPGI,1,2\n\nPFK,high,2", "'high' in row 4, column 2 \\('PFK', 'a'\\)"),
        ("id,PGI,PFK\na,1,2\nb,3,-inf", "'-inf' in row 3, column 3"),
        ("id,a,b,c\nPGI,1,2,<0.1\nPFK,1,2,<0.1", "'<0.1' in row 2, column 4"),
        ("id,a,b\nPGI,1,2\nPFK,1_0,2", "'1_0'"),
        ("id,a,b\nPGI,1,2x\nother,1,2", "'2x' in row 2"),
        ("id;a;b\nPGI;1,234;2\nPFK;3;4", "'1,234' in row 2.*thousands"),
        ("id;a;b\nPGI;1.234;2\nPFK;3;4", "thousands"),
        ("id\ta\tb\nPGI\t1.200\t2\nPFK\t3\t4", "thousands"),
        ("id;a;b\nPGI;1,5;2\nPFK;3.5;4", "'3.5' in row 3.*decimal mark"),
        ("id,a,b\nPGI,1,5,2\nPFK,3,4\nPYK,3,4", "3 cells, but row 2 has 4"),
        ("id,a,,b\nPGI,1,5,2\nPFK,3,4,5", "column 3 has no name"),
        ("id,PGI,PFK\na,1,5,2\nb,3,4,5", "row 2 has 4"),
        ("id,a,b,c\nPGI,1,2,3\nPFK,3,4", "4 cells, but row 3 has 3"),
        ('id,a,b\nPGI,"1,2\nPFK,3,4', "quotation mark in row 2"),
        ("id,a,b\nPGI,1,2\nR_pgi,3,4", "'PGI' occurs twice, as 'PGI', 'R_pgi'"),
        ("id,a,a SD\nPGI,1,2\nPFK,3,4", "deviations of 'a'"),
        ("id,a,b\nPGI,1,2\nid,b,a\nPFK,3,4", "second table starts in row 3"),
        ("id,PGI,PFK\na,1,2\nid,PYK,ACt\nb,3,4\nc,1,1", "second table|Both"),
        ("id,a,b\nPGI,1,2\nact,3,4", "'act'.*ambiguous.*'ACt', 'ACT'"),
        ("id,PGI,PFK\nPGI,1,2\nPFK,3,4", "Both the rows and the columns"),
        ("id,a,b\nx,1,2\ny,3,4", "'a', 'b' across.*'x', 'y' down.*'PGI'.*genes are 'b1'"),
        (b"\x89PNG\x00\x81", "not text"),
    ],
)
def test_what_cannot_be_read_for_certain_is_refused(save, text, message):
    with pytest.raises(InputError, match=f"table.csv: .*({message})"):
        read_table(save(text), NET)


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_comma_in_a_name_casts_no_doubt_on_the_numbers(save, decimal):
    X = read_table(save('id,name,a,b\nPGI,"1,2-diol",1.629,2'), NET, decimal=decimal)
    assert X["PGI"].tolist() == [1.629, 2]


def test_options_settle_what_is_open(save):
    path = save("id;a;b\nEno;1,234;2")
    with pytest.raises(InputError, match="both reactions and genes"):
        read_table(path, NET)
    assert read_table(path, NET, kind="flux", decimal=",").loc["a", "ENO"] == 1.234
    assert read_table(path, NET, kind="expression", decimal=".").loc["a", "eno"] == 1234


def test_gene_ids_and_annotation(save):
    labels = ["G_b1", "42", "ENSG00000000419.12", "F01G4.3", "1234.0", "26__46__1", "5"]
    rows = [f"{label}\t1\t100\t900\t801\t{i}\t77" for i, label in enumerate(labels)]
    text = "\n".join(["# a command", "Geneid\tChr\tStart\tEnd\tLength\t1\t2", *rows])
    genes = read_table(save(gzip.compress(text.encode()), "counts.tsv.gz"), NET)
    assert genes.loc["1"].to_dict() == {
        "b1": 0, "0042": 1, "ENSG00000000419.3": 2, "26.1": 5, "1234": 4
    }  # fmt: skip
    assert genes.attrs == {
        "kind": "expression",
        "unmatched": ["F01G4.3", "5"],
        "ignored": ["Chr", "Start", "End", "Length"],
        "notes": [],
        "renamed": {},
        "flipped": [],
    }


def test_samples_may_be_called_start_and_end_or_after_a_reaction(save):
    X = read_table(save("id,start,pgi,end\nPGI,1,0,3\nPFK,1,2,3"), NET)
    assert X.index.tolist() == ["start", "pgi", "end"]


def test_knock_outs_named_by_gene_do_not_pass_for_expression(save):
    genes = [f"g{number}" for number in range(40)]
    net = Network(np.zeros((1, 3)), 0, 1, rules=[" or ".join(genes), "", ""])
    write_table(pd.DataFrame(np.eye(40, 3), genes, net.reactions), path := save(""))
    with pytest.raises(InputError, match="Both the rows and the columns"):
        read_table(path, net)
    assert read_table(path, net, kind="flux").shape == (40, 3)


@pytest.mark.parametrize(
    "text",
    [
        "sample,PGI,PFK\n1,1,2\n2,3,4\n3,5,1",
        "id,1,2,3\nXYZ,9,9,9\nPGI,1,3,5\nPFK,2,4,1",
        "Fluxes,by,me,today\nid,1,2,3\nPGI,1,3,5\nPFK,2,4,1",
    ],
)
def test_numbers_do_not_pass_for_numeric_gene_ids(save, text):
    net = Network(np.zeros((1, 2)), 0, 1, ["PGI", "PFK"], rules=["1 or 2", "3 or 4 or 5"])
    expected = pd.DataFrame({"PGI": [1, 3, 5], "PFK": [2, 4, 1]}, ["1", "2", "3"])
    assert_reads(read_table(save(text), net), expected)


def test_workbooks(save):
    rows = [
        ["Fluxes"],
        [],
        [None, "id", "a", "b"],
        [None, "PGI", 1.5, 2],
        ["", "PFK", -3, "1234.5"],
    ]
    assert_reads(read_table(save(notes=[["PGI", "is odd"], ["x"], ["y"]], data=rows), NET), CLEAN)
    with pytest.raises(InputError, match="Several sheets fit: 'mean', 'sd'"):
        read_table(path := save(mean=rows, sd=rows), NET)
    assert_reads(read_table(path, NET, sheet="sd"), CLEAN)
    genes = read_table(save(data=[["id", 1234, 77.0, 26.1], [0.1, 1, 2, 3], [0.2, 4, 5]]), NET)
    expected = pd.DataFrame({"26.1": [3, NAN], "1234": [1, 4], "77": [2, 5]}, ["0.1", "0.2"])
    assert_reads(genes, expected)


@pytest.mark.parametrize("cell", ["=B2*2", "#DIV/0!", "1,5", True, pd.Timestamp("2024-05-01")])
def test_workbook_cells_that_are_no_numbers(save, cell):
    path = save(data=[["id", "a", "b"], ["PGI", 1.234, cell], ["PFK", 1, 2]])
    with pytest.raises(InputError, match="sheet 'data', row 2, column 3"):
        read_table(path, NET)


def test_renaming(save):
    path = save("id,a,b\nv1,1.5,2\nR_PFK,3,-1234.5", "data.csv")
    for rename in ({"v1": "PGI", "PFK": "-PFK"}, save("old;new\nV1;R_PGI\nPFK;−PFK\nv9;PYK")):
        assert_reads(read_table(path, NET, rename=rename), CLEAN)
    for rename, message in [
        ({"v1": "PGX"}, "model lacks: 'PGX'"),
        ({"v1": "PGI", "PKF": "-PFK"}, "renaming has 'PKF'"),
        ({"PGI": "v1"}, "comes first"),
        ({"v1": "PFK"}, "occurs twice"),
        (save("PGI,v1\n-PFK,PFK", "reversed.csv"), "has a sign"),
        (save("v1,PGI,0.5", "factor.csv"), "third column"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(path, NET, rename=rename)


def test_deviations_follow_the_data(save):
    path = save("id,B,c,a\nPFK,0,9,0.5\nPYK,1,1,1")
    expected = pd.DataFrame({"PGI": NAN, "PFK": [0.5, 0]}, ["a", "b"])
    assert_reads(read_deviations(path, NET, CLEAN, {"PFK": "-PFK"}), expected)
    for text, message in [("id,a,b\nPGI,1,-1", "negative"), ("id,a,c\nPGI,1,1", "missing: 'b'")]:
        with pytest.raises(InputError, match=message):
            read_deviations(save(text), NET, CLEAN)


@pytest.mark.parametrize(
    "text",
    [
        "My samples\nrate;sample;drug\n0,5;B;none\n1;c;x\nNA;a;=1+1\n",
        "sample,c,b,a\nrate,1,0.5,\ndrug,x,none,=1+1\n",
    ],
)
def test_sample_sheets(save, text):
    expected = pd.DataFrame({"rate": [NAN, 0.5], "drug": ["=1+1", "none"]}, ["a", "b"])
    pd.testing.assert_frame_equal(read_samples(save(text), CLEAN.index), expected)
    with pytest.raises(InputError, match="missing: 'z'"):
        read_samples(save(text), ["a", "b", "z"])


def test_a_users_modes(save):
    modes = read_modes(save("reaction,1,2\nPFK,1,\nPGI,-2,0.5"), NET)
    expected = pd.DataFrame({"PGI": [-2, 0.5], "PFK": [1, 0]}, [1, 2])
    assert_reads(modes, expected.reindex(columns=NET.reactions, fill_value=0))
    with pytest.raises(InputError, match="use 'other'"):
        read_modes(save("reaction,1,2\nPFK,1,1\nother,1,1"), NET)


LABELS = st.text("=+-@'\",;\t\n #ax1→", min_size=1, max_size=6).filter(lambda s: s == s.strip())


@settings(max_examples=80)
@given(st.lists(LABELS.filter(lambda s: not s.isdigit()), min_size=1, unique=True), st.data())
def test_written_tables_hold_no_formula_and_read_back(save, labels, data):
    net = Network(np.zeros((1, 3)), 0, 1, ["=R()", "@R", "'-R"])
    number = st.floats(allow_nan=False, allow_infinity=False)
    values = [[-1.5, data.draw(number), data.draw(number)] for _ in labels]
    modes = pd.DataFrame(values, labels, net.reactions)
    write_table(modes, path := save(""))
    assert_reads(read_modes(path, net), modes)
    with path.open(encoding="utf-8-sig", newline="") as stream:
        header, *rows = csv.reader(stream)
    assert not any(cell.startswith(tuple("=+-@")) for cell in [*header, *(r[0] for r in rows)])
    assert [[float(cell) for cell in row[1:]] for row in rows] == values


def test_text_cells_are_escaped_and_numbers_are_not(save):
    index = pd.MultiIndex.from_tuples([("+a", -1), ("b", 2)], names=["=x", "n"])
    frame = pd.DataFrame({"name": ["=1+1", None], "w": [-0.5, NAN], -3: [True, False]}, index)
    write_table(frame, path := save(""))
    assert path.read_text("utf-8-sig") == "'=x,n,name,w,-3\n'+a,-1,'=1+1,-0.5,True\nb,2,,,False\n"


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_CELLS", "MAX_TABLE_BYTES"])
def test_limits_on_text(save, monkeypatch, limit):
    text = "id,a,b\nPGI,1,2\n" + f"{'x' * 200},1,2\n" * 200
    path = save(gzip.compress(text.encode()), "table.csv.gz")
    assert read_table(path, NET).shape == (2, 1)
    monkeypatch.setattr(grid, limit, 190)
    with pytest.raises(LimitError, match="limit"):
        read_table(path, NET)


def test_limit_on_an_unpacked_workbook(save, monkeypatch):
    path = save(data=[["x"] * 50] * 100)
    monkeypatch.setattr(grid, "MAX_WORKBOOK_BYTES", 2 * path.stat().st_size)
    with pytest.raises(LimitError, match="unpacked"):
        read_table(path, NET)


@pytest.mark.parametrize(
    ("model", "shapes"),
    [
        ("ishii/iAF1260.xml", {"flux*": (29, 47), "trans*": (29, 79)}),
        ("gerosa/", {"*2015.csv": (7, 46), "protein*": (58, 1043)}),
        ("human/Human-GEM.mat", {"Hart*": (5, 2802)}),
    ],
)
def test_real_tables_read_as_in_pandas(user_data, model, shapes):
    folder, name = model.split("/")
    net = read_network(user_data / model if name else bundled_model("iJO1366"))
    for pattern, shape in shapes.items():
        (path,) = (user_data / folder).glob(pattern)
        table = read_table(path, net)
        assert table.shape == shape
        plain = pd.read_csv(path, sep="\t" if folder == "human" else ",", index_col=0).T
        plain = plain.rename(columns=lambda label: label.removeprefix("R_"))
        pd.testing.assert_frame_equal(table, plain[table.columns], check_names=False, atol=0)
        if table.attrs["kind"] == "expression":
            assert map_expression(table, net).attrs["scale"] == "linear"


def test_modes_without_a_network(user_data, save):
    modes = pd.DataFrame(loadmat(user_data / "pema" / "ecoli.mat")["EM"].T)
    write_table(modes, path := save(""))
    net = Network(np.zeros((0, 42)), -np.inf, np.inf, modes.columns)
    np.testing.assert_array_equal(read_modes(path, net), modes)


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    class Unwritable:
        def __str__(self):
            raise KeyboardInterrupt

    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    write_table(CLEAN, "~/kept.csv")
    with pytest.raises(KeyboardInterrupt):
        write_table(CLEAN.assign(x=Unwritable()), "~/kept.csv")
    assert_reads(read_table("~/kept.csv", NET), CLEAN)
    assert [path.name for path in tmp_path.iterdir()] == ["kept.csv"]


def test_frames_serve_for_the_other_inputs():
    sheet = pd.DataFrame({"rate": [2.0, 1.0, 3.0], "name": ["B", "a", "c"]})
    for frame in (sheet, sheet.set_index("name")):
        assert read_samples(frame, ["a", "b"]).to_dict() == {"rate": {"a": 1, "b": 2}}
    assert_reads(read_deviations(abs(CLEAN).T, NET, CLEAN, {"PFK": "-PFK"}), abs(CLEAN))
    assert read_modes(CLEAN, NET).loc["a"].tolist() == [1.5, -3, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    "text",
    [
        "sample,reaction,lower,upper\n,R_PGI,-0.5,inf\nB,pfk,,0",
        "Medium\nid;name;ub;lb;strain\nPGI;isomerase;Inf;−0,5;\nPFK;kinase;0;;b",
        "PGI,-0.5,inf,\nPFK,-1,0,b",
    ],
)
def test_bounds(save, text):
    rows = read_bounds(save(text), NET, ["a", "b"]).to_numpy().tolist()
    assert rows == [[None, "PGI", -0.5, np.inf], ["b", "PFK", -1, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,lb,ub\nPGI,0,1\nPGX,0,1", "no reaction 'PGX'"),
        ("id,lb,ub\nPGI,2,1", "exceeds"),
        ("id,lb,ub\nPGI,0,1\nPGI,0,2", "two rows"),
        ("id,lb,ub\nPGI,0,open", "'open'"),
        ("id,lb\nPGI,0", "lower and upper"),
        ("sample,id,lb,ub\nc,PGI,0,1", "no sample 'c'"),
        ("Stamm,id,lb,ub\nc,PGI,0,1", "'Stamm'"),
    ],
)
def test_bad_bounds(save, text, message):
    with pytest.raises(InputError, match=message):
        read_bounds(save(text), NET, ["a", "b"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gmt", "x, y\thttp://a\tB1\t42\tlost\nz\t\t1234\nempty\tna\tlost\n"),
        ("a.csv", 'gene,pathway\nb1,"x, y"\n42,"x, y"\n1234,z\nlost,empty'),
        ("a.tsv", "x, y\tb1\tone\nx, y\t0042\ttwo\nz\t1234\tthree"),
    ],
)
def test_pathways(save, name, text):
    assert read_pathways(save(text, name), NET) == {"x, y": ["b1", "0042"], "z": ["1234"]}


def test_pathways_with_several_members_in_a_row_are_not_cut_to_one(save):
    text = "a\t\tb1\t77\t1234\n" + "".join(f"set {n}\t\t{n}\n" for n in ("b1", "77", "1234") * 3)
    with pytest.raises(InputError, match=r"several members.*\.gmt"):
        read_pathways(save(text, "sets.txt"), NET)


def test_bounds_for_a_model_alone_name_no_sample(save):
    with pytest.raises(InputError, match="no sample 'a', since"):
        read_bounds(save("sample,id,lb,ub\na,PGI,0,1"), NET)


def test_a_renaming_may_be_a_frame():
    pairs = pd.DataFrame({"mine": ["x"], "model": ["-PGI"]})
    for rename in pairs, pairs.set_index("mine"):
        X = read_table(CLEAN.rename(columns={"PGI": "x"}), NET, rename=rename)
        assert X["PGI"].tolist() == [-1.5, -2]


def test_each_pathway_is_of_genes_or_of_reactions(save):
    sets = read_pathways(save("a\t\tb1\t77\tpgi\nb\t\tPFK\tENO", "sets.gmt"), NET)
    assert sets == {"a": ["b1", "77"], "b": ["PFK", "ENO"]}


def test_row_numbers_of_a_frame_are_no_genes():
    frame = pd.DataFrame({"set": "a", "gene": ["b1"] + ["lost"] * 99})
    assert read_pathways(frame, NET) == {"a": ["b1"]}
