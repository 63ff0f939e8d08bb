"""Plain data survives the crossing, and nothing a worker sends can upset the decoder."""

import io
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from msgspec import msgpack

from autograder.grade.messages import show
from autograder.sandbox import plain, protocol
from autograder.sandbox.channel import decode_reply

scalars = st.none() | st.booleans() | st.integers(-(2**200), 2**200) | st.floats(allow_nan=False)
values = st.recursive(
    scalars | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


@given(values)
def test_plain_data_is_unchanged(value):
    assert repr(plain.decode_untrusted(plain.encode(value))) == repr(value)


@given(
    arrays.arrays(st.sampled_from(["?", "i1", "i8", "u8", "f4", "f8", "U3"]), arrays.array_shapes())
)
def test_an_array_arrives_as_a_writable_copy(array):
    copy = plain.decode(plain.encode(array))
    np.testing.assert_array_equal(copy, array, strict=True)
    assert copy.flags.writeable


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Fraction(1, 4), 0.25),
        (Fraction(2**70), 2**70),
        (Decimal("0.5"), 0.5),
        (Decimal(2**70 + 1), 2**70 + 1),
        (np.longdouble(0.5), 0.5),
        (np.float16(0.5), 0.5),
        (np.array(3), 3),
        (np.True_, True),
        (np.str_("a"), "a"),
        (pd.Series([0.5, 1.5]), [0.5, 1.5]),
        (np.array([Fraction(1, 2)]), [0.5]),
        ((x for x in (1, 2)), [1, 2]),
    ],
)
def test_other_forms_of_the_same_value(value, expected):
    assert repr(plain.decode_untrusted(plain.encode(value))) == repr(expected)


forged_arrays = st.tuples(
    st.sampled_from(["<f8", "|O", "<U1", "<U0", "|b1", "V8", "<M8[s]"]),
    st.lists(st.integers(-2, 3) | st.just(10**12), max_size=4),
    st.binary(max_size=16),
).map(lambda parts: msgpack.encode(msgpack.Ext(plain.ARRAY, msgpack.encode(parts))))


@st.composite
def damaged(draw, originals):
    data = bytearray(draw(originals))
    for _ in range(draw(st.integers(0, 3))):
        data[draw(st.integers(0, len(data) - 1))] = draw(st.integers(0, 255))
    return bytes(data)


@settings(max_examples=600)
@given(st.binary() | forged_arrays | damaged(values.map(plain.encode)) | st.just(b"\x91" * 10**5))
def test_any_bytes_decode_to_plain_data(data):
    value = plain.decode_untrusted(data)
    assert value is None or type(value) in (bool, int, float, str, list, dict, plain.Opaque)
    assert len(show(value)) < 1000


DONE = protocol.Done([protocol.Returned(b"\1"), protocol.Raised("a", "b")], ["c"], {"d": ["e"]})


@settings(max_examples=400)
@given(st.binary() | damaged(st.just(msgpack.encode(DONE))), st.integers(0, 2**32 - 1) | st.none())
def test_any_bytes_are_a_reply_or_a_known_error(data, claimed):
    stream = io.BytesIO((len(data) if claimed is None else claimed).to_bytes(4) + data)
    with suppress(EOFError, ValueError):  # the two that the channel expects
        reply = decode_reply(protocol.receive(stream, protocol.MAX_REPLY))
        assert isinstance(reply, protocol.Reply)
