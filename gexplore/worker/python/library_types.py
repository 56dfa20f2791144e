"""How to make values of the standard library's types, and numpy's arrays."""

from gexplore.inputs import shapes
from gexplore.inputs.shapes import BOOL, BYTES, FLOAT, INT, NONE, STR, Shape, choice, record, union

_BOUND = union(INT, NONE)
_DAY = (shapes.with_examples(INT, (2024, 1970, 1999)), choice(*range(1, 13)), choice(*range(1, 32)))
_OFFSET = record("`datetime:timedelta`(minutes=$0)", choice(60, -330, 0, 1439))
_ZONE = union(record("`datetime:UTC`"), record("`datetime:timezone`($0)", _OFFSET))
_CLOCK = "hour=${}, minute=${}, second=${}, microsecond=${}, tzinfo=${}"
_TIME = tuple(
    map(shapes.optional, (choice(*range(24)), *[choice(*range(60))] * 2, choice(1, 500000), _ZONE))
)
_DECIMALS = choice("1.5", "0.001", "-2.50", "-0.0", "1E+30", "NaN", "Infinity", "-Infinity")
_TEXT_STREAM, _BYTE_STREAM = record("`io:StringIO`($0)", STR), record("`io:BytesIO`($0)", BYTES)
_ROW = union(shapes.sequence("list", FLOAT), shapes.sequence("list", INT))
_MATRIX = shapes.sequence("list", record("list", FLOAT, FLOAT))
_NAMED = {
    "builtins.int": INT,
    "builtins.float numbers.Real typing.SupportsFloat typing.SupportsAbs": FLOAT,
    "numbers.Integral typing.SupportsInt typing.SupportsIndex": INT,
    "numbers.Number": union(INT, FLOAT),
    "builtins.str": STR,
    "builtins.bytes collections.abc.Buffer collections.abc.ByteString": BYTES,
    "builtins.bool": BOOL,
    "builtins.NoneType": NONE,
    "builtins.bytearray": record("bytearray($0)", BYTES),
    "builtins.memoryview": record("memoryview($0)", BYTES),
    "builtins.complex numbers.Complex": record("complex($0, $1)", FLOAT, FLOAT),
    "builtins.slice": record("slice($0, $1, $2)", _BOUND, _BOUND, choice(None, 1, 2, -1)),
    "builtins.range": record("range($0, $1)", choice(0, 1, -3), choice(5, 0, 1, 100)),
    "collections.abc.Hashable": union(STR, INT),
    "datetime.date": record("`datetime:date`($0, $1, $2)", *_DAY),
    "datetime.time": record(f"`datetime:time`({_CLOCK.format(*range(5))})", *_TIME),
    "datetime.datetime": record(
        f"`datetime:datetime`($0, $1, $2, {_CLOCK.format(*range(3, 8))})", *_DAY, *_TIME
    ),
    "datetime.timedelta": record(
        "`datetime:timedelta`(days=$0, seconds=$1, microseconds=$2)", *[shapes.optional(INT)] * 3
    ),
    "datetime.tzinfo datetime.timezone": _ZONE,
    "decimal.Decimal": record("`decimal:Decimal`($0)", union(INT, _DECIMALS)),
    "fractions.Fraction numbers.Rational": record("`fractions:Fraction`($0, $1)", INT, INT),
    "pathlib.Path pathlib.PurePath pathlib.PosixPath os.PathLike": record(
        "`pathlib:Path`($0)", STR
    ),
    "pathlib.PurePosixPath": record("`pathlib:PurePosixPath`($0)", STR),
    "uuid.UUID": record("`uuid:UUID`(int=$0)", INT),
    "re.Pattern": record("`re:compile`($0)", choice(r"\w+", "a", r"(\d)(\d)?", r"\s*")),
    "random.Random": record("`random:Random`($0)", INT),
    "_io.StringIO _io.TextIOWrapper io.TextIOBase typing.TextIO": _TEXT_STREAM,
    "_io.BytesIO _io.BufferedReader _io.BufferedWriter io.BufferedIOBase": _BYTE_STREAM,
    "io.RawIOBase typing.BinaryIO": _BYTE_STREAM,
    "io.IOBase typing.IO": union(_TEXT_STREAM, _BYTE_STREAM),
    "numpy.ndarray": record("`numpy:array`($0)", union(_ROW, _MATRIX)),
}
_SHAPES = {name: shape for names, shape in _NAMED.items() for name in names.split()}


def library_shape(kind: type) -> Shape | None:
    """By name, so that no module is imported for the sake of asking."""
    return _SHAPES.get(f"{str(kind.__module__).removesuffix('._local')}.{kind.__qualname__}")
