"""Takes what JAX and PyTorch print to the tensor level.

A rule says what an op computes as a NumPy user would, on `Array`s and `Number`s. Each of their
operations adds the ops that do it, where `numbers.building` says.

    numbers.py       a scalar that knows its sign, with operators
    conversions.py   from one type of number to another
    special.py       the functions that the `math` and `complex` dialects lack
    arrays.py        an array; maps and folds, each of which is one `linalg.generic`
    shapes.py        broadcasts, transposes, reshapes, slices and pads
    products.py      reductions, contractions, windows and convolutions
    algorithms.py    scans, scatters, sorts and FFTs
    matrices.py      Cholesky, LU and triangular solves
    control.py       loops and branches
    translator.py    walks a function, and applies the rule for each op
    attributes.py    reads the attributes of an op
    stablehlo/       the rules for StableHLO and CHLO
    tm_tensor/       torch-mlir's and IREE's ops, which stand among linalg's and need no `Array`
    tosa/            the rules for TOSA
"""
