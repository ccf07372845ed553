"""Options that several commands share."""

from typing import Annotated

from cyclopts import Parameter

Json = Annotated[bool, Parameter(name="--json", help="Print one JSON object and nothing else.")]
Overwrite = Annotated[bool, Parameter(help="Replace files that hold something else.")]
Seed = Annotated[int, Parameter(help="Where all randomness comes from.")]
Device = Annotated[
    str, Parameter(help="auto, cpu, cuda, cuda:N or mps. auto takes a GPU where there is one.")
]
Assignments = Annotated[
    tuple[str, ...], Parameter(name="--set", metavar="KEY=VALUE", show_default=False)
]
Inputs = Annotated[
    str, Parameter(allow_leading_hyphen=True, help="One input per line, or - for standard input.")
]
