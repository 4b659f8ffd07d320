"""Phenotype, genotype and map tables as people and spreadsheets save them."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gsdist.data import ReadOptions, import_study, read_table
from gsdist.errors import UserError
from gsdist.spreadsheet import write_csv

NAN = np.nan
GENOTYPES = "line,m1,m2,m3\n007,0,1.5,2\nMüller,2,0,1\n4226,1,NA,0\nB 73,2,2,0\n"
PHENOTYPES = "id,yield,site\n4226,1.25,Süd\n007,-2.5,None\nMüller,NA,Süd\nB 73,1234.5,ND\n"
MAP = "marker,chrom,pos\nm3,2H,7.25\nm1,1H,0.5\nm2,1H,3\n"


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


SAVED = {
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": lambda t: t.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": each_line(
        lambda s: '"' + s.replace(",", '","').replace(".", ",") + '"'
    ),
    "byte-order mark": lambda t: t.encode("utf-8-sig"),
    "windows": lambda t: t.replace("\n", "\r\n").encode("cp1252"),
    "excel unicode text": lambda t: t.replace(",", "\t").encode("utf-16"),
    "old mac line ends": lambda t: t.replace("\n", "\r"),
    "decomposed accents": lambda t: t.replace("ü", "u\u0308"),
    "title": lambda t: f"Harvest of 2024\n\n{t}",
    "padded title and details": lambda t: f"Field trial,,\nExported:,2024-01-31,\n,,\n{t}",
    "title over semicolons": lambda t: "Site A, 2024\n" + t.replace(",", ";").replace(".", ","),
    "comments": lambda t: f"# made by hand, in a hurry, at night\n{t}",
    "separator line": lambda t: "sep=;\n" + t.replace(",", ";"),
    "empty rows": lambda t: t.replace("\n", "\n,,\n \n"),
    "empty columns": each_line(lambda s: f",{s},,"),
    "spaces": lambda t: t.replace(",", " , "),
    "total": lambda t: t + "Total" + ",5" * t.split("\n")[0].count(",") + "\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_the_way_of_saving_changes_nothing(way, load):
    saved = load(*map(SAVED[way], (GENOTYPES, PHENOTYPES, MAP)))
    assert saved.study.fingerprint == load(GENOTYPES, PHENOTYPES, MAP).study.fingerprint


def test_the_clean_files_give_the_right_values(load):
    study = load(GENOTYPES, PHENOTYPES, MAP).study
    assert list(study.samples) == ["007", "Müller", "4226", "B 73"]
    assert_array_equal(study.read()[:, 1], [1.5, 0, NAN, 2])
    assert_array_equal(study.phenotypes["yield"], [-2.5, NAN, 1.25, 1234.5])
    assert list(study.labels["site"]) == ["None", "Süd", "Süd", "ND"]
    assert list(study.markers["position"]) == [0.5, 3, 7.25]


ABC = "line,m1,m2\na,0,1\nb,2,0\nc,1,1\n"


@pytest.mark.parametrize(
    "text",
    [
        "FID IID y\n1 c 3\n1  a 1\n2\tb -9\n",
        "#FID\tIID\ty\n1\tc\t3\n1\ta\t1\n2\tb\tNA\n",
        "1 c 3\n1 a 1\n2 b -9\n",
        "<Trait>\ty\t\na\t1\nb\t-999\nc\t3\n",
        "<Phenotype>\ntaxa\tdata\nTaxa\ty\na\t1\nb\tNaN\nc\t3\n",
        '"y"\n"a" 1\n"b" NA\n"c" 3\n',
        '"","id","y"\n"1","a",1\n"2","b",NA\n"3","c",3\n',
        "y,genotype\n1,'a'\n#DIV/0!,'b'\n3,'c'\n",
        "id,y,\na,1,lodged\nb,,lost\nc,3,late\n",
        "id,y\n,(kg)\na,1\nb,Inf\nc,3\n",
        'id,y,note\na,1,"two\nlines"\nb,,5" tall\nc,3,\n',
    ],
)
def test_phenotype_dialects(text, load):
    assert_array_equal(load(ABC, text).study.phenotypes.to_numpy().T, [[1, NAN, 3]])


def test_numeric_ids_are_not_confused_with_row_numbers(load):
    read = load("line,m1,m2\n1,0,1\n2,2,0\n3,1,1\n", "plot,line,y\n1,3,30\n2,1,10\n3,9,90\n")
    assert_array_equal(read.study.phenotypes["y"], [10, NAN, 30])


def test_unmatched_ids_are_counted_and_explained(load):
    account = load(GENOTYPES, "id,y\n7,1\n4226,2\nzz,3\n").account
    assert "matched with phenotypes: 1" in account and "(left out): 2, '7', 'zz'" in account
    assert "such as '7' and '007'" in account
    with pytest.raises(UserError, match=r"pheno\.txt has no sample ID in common.*'p', 'q'"):
        load(GENOTYPES, "id,y\np,1\nq,2\n")


def test_replicates_are_averaged_in_any_order(load):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": list("abc") * 7, "y": rng.normal(size=21) + [0, 3, 6] * 7})
    rows = rows.assign(sex=list("FMF") * 7, plot=[f"p{n}" for n in range(21)])
    read = load(ABC, rows.to_csv(index=False))
    by_sample = rows.groupby("id")["y"]
    assert_allclose(read.study.phenotypes["y"], by_sample.mean())
    between, within = 7 * by_sample.mean().var(), by_sample.var().mean()
    assert read.study.broad_heritability["y"] == pytest.approx(1 - within / between)
    assert list(read.study.labels) == ["sex"] and "21 rows were averaged" in read.account
    shuffled = load(ABC, rows.sample(frac=1, random_state=0).to_csv(index=False))
    assert shuffled.study.fingerprint == read.study.fingerprint


@pytest.fixture
def column(tmp_path):
    def read(cells, **options):
        path = tmp_path / "table.txt"
        path.write_text("id\ty\n" + "".join(f"s{n}\t{cell}\n" for n, cell in enumerate(cells)))
        return read_table(path, ReadOptions(**options))["y"].tolist()

    return read


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "2,345"], [1234.5, 2345]),
        (["1.234,5", "2.345"], [1234.5, 2345]),
        (["1 234,5", "0,125"], [1234.5, 0.125]),
        (["−1.5", "１２", "3e2", "5%"], [-1.5, 12, 300, 5]),
        (["1_1", "1_2"], ["1_1", "1_2"]),
        (["31.01.2024", "01.02.2024"], ["31.01.2024", "01.02.2024"]),
        (["12", "-9", "15", "-999"], [12, NAN, 15, NAN]),
        (["0.1", "-0.4", "-9", "0.3"], [0.1, -0.4, NAN, 0.3]),
        (["-12", "-9", "4", "-7"], [-12, -9, 4, -7]),
        (["-8", "-9", "-5", "-7"], [-8, -9, -5, -7]),
        (["-12", "-9", "4", "-999"], [-12, -9, 4, NAN]),
        (["-11.5", "-9", "-9", "-9", "3.25"], [-11.5, NAN, NAN, NAN, 3.25]),
        (["950", "999", "1020"], [950, 999, 1020]),
        (["5", "999", "7"], [5, NAN, 7]),
    ],
)
def test_numbers_and_missing_codes(cells, expected, column):
    assert_array_equal(column(cells), expected)


def test_what_is_unclear_is_refused_until_an_option_settles_it(column):
    for cells, message, options, expected in (
        (["1,234", "2,345"], "line 2.*'1,234'.*--decimal", {"decimal": "comma"}, [1.234, 2.345]),
        (["1", "2", "lost"], "line 4.*'lost' is not a number", {"missing": ["lost"]}, [1, 2, NAN]),
        (["1", "2", "x"], "--text", {"text": ["Y"]}, ["1", "2", "x"]),
        (["-9"] * 3 + ["-11", "4"], "--missing=-9", {"missing": ["NA"]}, [-9, -9, -9, -11, 4]),
    ):
        with pytest.raises(UserError, match=message):
            column(cells)
        assert_array_equal(column(cells, **options), expected)


def test_the_account_names_every_decision_on_a_code(load):
    account = load(ABC, "id,x,y,z\na,-9,-9,-9\nb,1,-11,5\nc,2,3,6\n").account
    assert "-9 in 2 columns ('x', 'z') was read as missing" in account
    assert "-9 in 1 column ('y') fits the other values and was kept" in account


def test_a_row_with_shifted_cells_is_refused(load):
    with pytest.raises(UserError, match="line 3 has 3 cells"):
        load(ABC, "id,y\na,1\nb,2,5\nc,3\n")
    with pytest.raises(UserError, match="line 3 has 2 cells"):
        load(ABC, "id x y\na 1 2\nb   3\nc 4 5\n")


@pytest.mark.parametrize(
    "text", ["1 m2 0 9\n2 m1 0 5\n", "m2,1,9\nm1,2,5\n", "bp;SNP;Chr\n9;m2;1\n5;m1;2\n"]
)
def test_map_dialects(text, load):
    assert load(ABC, None, text).study.markers.loc["m1"].tolist()[:2] == ["2", 5]


def test_the_sheet_with_the_samples_is_found_in_a_workbook(load, tmp_path):
    def sheet(rows):
        def cell(value):
            text = f'<c t="inlineStr"><is><t>{value}</t></is></c>'
            return text if isinstance(value, str) else f"<c><v>{value}</v></c>"

        body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        return f"<worksheet><sheetData>{body}</sheetData></worksheet>"

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as book:
        names = "".join(f'<sheet name="S{n}" sheetId="{n}" r:id="r{n}"/>' for n in (1, 2))
        links = "".join(
            f'<Relationship Id="r{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>'
            for n in (1, 2)
        )
        root = f'<Relationship Id="r" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>'
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        book.writestr("xl/worksheets/1.xml", sheet([["Note", "By"], ["wet year", "me"]]))
        book.writestr(
            "xl/worksheets/2.xml", sheet([["Harvest"], ["id", "y"], [4226.0, 1.5], ["007", 2]])
        )
    read = load(GENOTYPES, tmp_path / "book.xlsx")
    assert_array_equal(read.study.phenotypes["y"], [2, NAN, 1.5, NAN])
    with pytest.raises(UserError, match="no sheet 'S3', only 'S1', 'S2'"):
        load(GENOTYPES, tmp_path / "book.xlsx", sheet="S3")


@given(
    st.lists(
        st.tuples(st.from_regex(r"[-=+@]?x[a-zé,;\" (]{0,6}z", fullmatch=True), st.floats(0, 900)),
        min_size=1,
        max_size=8,
    )
)
def test_written_tables_hold_no_formula_and_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("round") / "table.csv"
    frame = pd.DataFrame(rows, columns=["=name", "value"])
    write_csv(frame, path)
    assert not pd.read_csv(path, header=None)[0].str.match("[-=+@]").any()
    assert read_table(path).to_dict("list") == frame.to_dict("list")


@given(st.text('ab01,;\t"\n .-#NA', max_size=60))
def test_any_text_gives_a_study_or_a_message(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("noise")
    (folder / "noise.txt").write_text(text)
    try:
        assert min(import_study(folder / "noise.txt", folder / "study.zarr").study.shape) > 0
    except UserError as error:
        assert "noise.txt" in str(error)
