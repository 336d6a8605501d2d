"""Stage 2: the converted graph against the reference, row by row. Start at `runner.py`.

`sides.py` loads `reference.py` and `converted.py`. `comparer.py` judges one batch: by its outputs
(`pairing.py`, `bound.py`, `host_bound.py`), and inside the trees (`tracers.py`, `locate.py`, `guess.py`).
`names.py` needs no rows.
"""
