import random
import unicodedata

import numpy as np
import pytest

from evbench.core.errors import UserError
from evbench.core.files import decode
from evbench.core.tables import read_table

CLEAN = "id,label,score\n007,None,0.5\nb,NA,-1.25e-3\nc,colère,12\n"
SEMICOLONS = CLEAN.replace(",", ";")
SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "quoted decimal commas": '"id","label","score"\n007,None,"0,5"\nb,NA,"-1,25e-3"\nc,colère,12\n',
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "nfd": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace("id,label,score", "ID,Label,SCORE"),
    "commented header": "# " + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": 'The "best run, by id\n\n' + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "pandas index": ",id,label,score\n0,007,None,0.5\n1,b,NA,-1.25e-3\n2,c,colère,12\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "joined files": CLEAN.replace("b,", "\ufeffid,label,score\nb,"),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t.csv", ["id", "label"], ["score"])

    return read


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, how):
    table = read(SAVED[how])
    assert list(table.cells) == ["id", "label", "score"]
    assert table.cells["id"].tolist() == ["007", "b", "c"]
    assert table.cells["label"].tolist() == ["None", "NA", "colère"]
    assert table.numbers("score").tolist() == [0.5, -0.00125, 12]


def test_rows_keep_their_line_numbers_and_other_columns_their_spelling(read):
    table = read('title\nid,label,Score_Happy\n\na,"two\nlines",1\nb,x\n')
    assert table.cells.index.tolist() == [4, 6]
    np.testing.assert_array_equal(table.numbers("Score_Happy"), [1, np.nan])


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (",", ["1.234", "2"], [1.234, 2]),
        ("\t", ["1.234", "2"], [1.234, 2]),
        (";", ["1.234", "0.5"], [1.234, 0.5]),
        (";", ["1,234", "0,5"], [1.234, 0.5]),
        (";", ["1.234", "2.000,5"], [1234, 2000.5]),
        (",", ['"1,234"', '"1,000,000"'], [1234, 1e6]),
        (";", ["1\u00a0234,5", "\u22122"], [1234.5, -2]),
    ],
)
def test_other_cells_settle_what_a_mark_means(read, delimiter, cells, expected):
    rows = [["id", "label", "score"], *(["a", "b", cell] for cell in cells)]
    assert read("\n".join(map(delimiter.join, rows))).numbers("score").tolist() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;label;score\na;b;1.234\n", "line 2.*1234 or 1.234"),
        ("id;label;score\na;b;0,5\na;b;1.234\n", "line 3.*1234 or 1.234"),
        ('id,label,score\na,b,"1,234"\n', "line 2.*1234 or 1.234"),
        ("id,label,score\na,b,0,5\n", "line 2.*more cells"),
        ("id,label,score,\na,b,0,5\n", "line 2.*more cells"),
        ("id,label,score\na,b,1\nc,d,nan\n", "line 3.*'nan'.*not a number"),
        ("id,label,score\na,b,1_0\n", "line 2.*not a number"),
        ('id,label,score\na,"b,1\nc,d,2\n', "line 2.*quotation mark"),
        ("id,label,Label\n", "line 1.*label appears twice"),
        ("id,lable\n", "line 1.*lacks label.*lable"),
        ("a,b\n", "no header.*id,label"),
        ("", "is empty"),
        ("id,label\n".encode("utf-16-le"), "NUL.*UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content).numbers("score")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_texts_decode_exactly(encoding):
    generator = random.Random(0)
    for _ in range(100):
        words = generator.choices(["José", "Müller", "€", "é", "µs", "a", "12"], k=generator.randint(1, 5))
        text = generator.choice(",;\n").join(words)
        assert decode(text.encode(encoding), "file") == text
