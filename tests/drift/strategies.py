from hypothesis import strategies as st

keys = st.sampled_from(["input", "target", "choices", "metadata", "é", '"', "😀", "\uffff"]) | st.text(max_size=4)
scalars = st.none() | st.booleans() | st.integers() | st.integers(-(10**30), 10**30) | st.floats() | st.text()
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4), max_leaves=12
)
records = st.dictionaries(keys, values, max_size=5)
