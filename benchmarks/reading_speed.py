"""Reading a million pairs in each text format, against splitting the same file with no checks."""

import json
import tempfile
from functools import partial
from pathlib import Path

from measuring import peak_of, print_processor, seconds, show

import compolab


def split_plainly(path):
    return [tuple(map(str.split, line.split("\t"))) for line in path.read_text().splitlines()]


def main():
    print_processor()
    data = compolab.generate("sfst", states=20, size=100_000)
    rows = [tuple(map(" ".join, pair)) for pair in (*data.train, *data.test)]
    formats = {
        "tsv": "\t".join,
        "csv": ",".join,
        "jsonl": lambda row: json.dumps({"source": row[0], "target": row[1]}),
    }
    with tempfile.TemporaryDirectory() as folder:
        for suffix, spell in formats.items():
            path = Path(folder, f"pairs.{suffix}")
            path.write_text("".join(f"{spell(row)}\n" for row in rows) * 10)
            if suffix == "tsv":
                plain = seconds(partial(split_plainly, path), repeats=1)
                show(
                    f"a million pairs, {path.stat().st_size / 1e6:.0f} MB: split plainly",
                    f"{plain:.1f} s",
                )
            taken = seconds(partial(compolab.read_pairs, path), repeats=1)
            peak = peak_of(["-c", f"import compolab; compolab.read_pairs({str(path)!r})"])
            show(
                f"read_pairs, {suffix}", f"{taken:.1f} s, {taken / plain:.1f} times, {peak:.0f} MB"
            )


if __name__ == "__main__":
    main()
