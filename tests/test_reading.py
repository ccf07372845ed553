import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from machines import symbols

from compolab import CompolabError, read_pairs
from compolab.data.dataset import Dataset
from compolab.data.reading import read_sources
from compolab.data.writing import format_pairs

CLEAN = 'café left\tL CAFÉ\nnan\tNULL\nsay " ,\t" ,\nwait\t\nnan\tNULL\n'
PAIRS = [
    (("café", "left"), ("L", "CAFÉ")),
    (("nan",), ("NULL",)),
    (("say", '"', ","), ('"', ",")),
    (("wait",), ()),
    (("nan",), ("NULL",)),
]
SCAN = "".join(f"IN: {line.replace(chr(9), '  OUT: ')} \n" for line in CLEAN.splitlines())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "pairs.tsv"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.removesuffix("\n"),
        "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n\t\r\n",
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\t\n"),
        CLEAN.replace("\t", " \t  ").replace(" left", "\u00a0left"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace('say " ,\t" ,', '"say "" ,"\t""" ,"'),
        "Source\tTARGET\n" + CLEAN,
        "A title\t\n# exported\n\nsrc\ttgt\n" + CLEAN,
        "note\toutput\tinput\n"
        + "".join(f"1\t{' '.join(target)}\t{' '.join(source)}\n" for source, target in PAIRS),
        CLEAN.replace("café left", '"café\tleft"'),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        SCAN,
        SCAN.replace(" \n", "\n\n"),
    ],
)
def test_files_as_people_save_them(saved, content):
    assert list(read_pairs(saved(content))) == PAIRS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tA\n\nb B\n", "line 3: .*a tab is missing"),
        ("a\tA\nb\tB\tC\n", "line 2: .*found 3"),
        ("IN: a OUT: A\nIN: b\n", "line 2: expected 'IN:"),
        ("é\tA\n".encode() + b"\xff\tB\n", "line 2: this is not valid text"),
        (b"a\tA\nPK\x03\x04\x00\x00", "line 2: this is not a text file"),
        ("\n\n", "holds no pairs"),
    ],
)
def test_bad_files_name_the_line(saved, content, message):
    with pytest.raises(CompolabError, match=f"pairs.tsv.*{message}"):
        read_pairs(saved(content))


@settings(max_examples=400)
@given(st.lists(st.tuples(*[st.lists(symbols, max_size=3).map(tuple)] * 2), min_size=1, max_size=3))
@example([(("source",), ("target",))])
@example([(("IN:", "a", "OUT:"), ("b",))])
@example([((), ())])
def test_whatever_we_write_reads_back_unchanged(saved, pairs):
    path = saved(format_pairs(pairs))
    assert list(read_pairs(path)) == pairs
    assert read_sources(path) == [source for source, _ in pairs]


def test_a_lone_quote_in_each_column_is_a_token(saved):
    assert list(read_pairs(saved('"\t"\n" a\tb "\n'))) == [
        (('"',), ('"',)),
        (('"', "a"), ("b", '"')),
    ]


def test_quotes_that_stand_apart_are_tokens(saved):
    assert list(read_pairs(saved('" a "\t" "\n'))) == [(('"', "a", '"'), ('"', '"'))]


def test_every_input_line_but_a_header_is_a_source(saved):
    assert read_sources(saved("IN: a b\nIN: c OUT: C\n")) == [("a", "b"), ("c",)]
    assert read_sources(saved("a\ninput\toutput\n")) == [("a",), ("input",)]
    assert read_sources(saved("target\tsource\nA\ta\n")) == [("a",)]


def test_rows_keep_their_lines(saved):
    data = read_pairs(saved("a\tA\n\nb\tB\nc\tC\n"))
    assert (data.lines, data[1:].lines) == ((1, 3, 4), (3, 4))


def test_sources_keep_empty_lines(saved):
    assert read_sources(saved("a b\n\nc\tC\n")) == [("a", "b"), (), ("c",)]
    assert read_sources(saved(SCAN)) == [source for source, _ in PAIRS]


@pytest.mark.parametrize("rows", [["ab"], [("a",)], [("a", 1)], [([1], ["a"])], [([""], "a")]])
def test_python_rows_are_checked(rows):
    with pytest.raises(CompolabError, match="row 1"):
        Dataset.of(rows)


def test_the_published_scan_files(public_data):
    data = read_pairs(public_data / "scan" / "tasks_train_addprim_jump.txt")
    assert (len(data), data.pairs.count((("jump",), ("I_JUMP",)))) == (14_670, 1_467)
