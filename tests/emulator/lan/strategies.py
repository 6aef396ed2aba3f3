from hypothesis import strategies as st


@st.composite
def damaged(draw, bodies):
    """One of the bodies, with up to two bytes changed, added or removed."""
    body = bytearray(draw(bodies))
    at = draw(st.integers(0, len(body)))
    body[at : at + draw(st.integers(0, 2))] = draw(st.binary(max_size=2))
    return bytes(body)
