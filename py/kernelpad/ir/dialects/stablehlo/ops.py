"""StableHLO's ops: how each is spelt, and its counts of operands, results and regions."""

from xdsl.dialects.builtin import StringAttr
from xdsl.traits import IsTerminator, NoMemoryEffect

from kernelpad.ir.dialects.stablehlo import syntax
from kernelpad.ir.dialects.stablehlo.syntax import flag, integer, integers, plain, word
from kernelpad.ir.dialects.table import ANY, SOME, define
from kernelpad.ir.traits import CALLS

_UNARY = """abs bitcast_convert cbrt ceil convert cosine count_leading_zeros exponential
exponential_minus_one floor imag is_finite log log_plus_one logistic negate not popcnt real reshape
round_nearest_afz round_nearest_even rsqrt sign sine sqrt tan tanh"""
_BINARY = """add and atan2 divide dynamic_reshape maximum minimum multiply or power remainder
shift_left shift_right_arithmetic shift_right_logical subtract xor"""

_DIMENSION = plain(dim=integer("dimension"))
_IOTA = plain(dim=integer("iota_dimension"))
_BROADCAST = plain(dims=integers("broadcast_dimensions"))
_PAD = plain(
    low=integers("edge_padding_low"),
    high=integers("edge_padding_high"),
    interior=integers("interior_padding"),
)
_EINSUM = plain(
    config=lambda parser: {"einsum_config": StringAttr(parser.parse_str_literal())},
)
_ENDS = IsTerminator(), NoMemoryEffect()

_TABLE = [
    (_UNARY, plain()),
    (_BINARY, plain(), 2),
    ("clamp", plain(), 3),
    ("select", plain(syntax.select_types), 3),
    ("complex", plain(syntax.complex_types), 2),
    ("compare", syntax.compare, 2),
    ("reduce_precision", plain(format=syntax.float_format)),
    ("map", None, SOME, 1, 1),
    ("constant", syntax.constant, 0),
    ("iota", _IOTA, 0),
    ("dynamic_iota", _IOTA),
    ("get_dimension_size", _DIMENSION),
    # Moving elements.
    ("broadcast", plain(sizes=integers("broadcast_sizes"))),
    ("broadcast_in_dim", _BROADCAST),
    ("dynamic_broadcast_in_dim", _BROADCAST, 2),
    ("transpose", plain(dims=integers("permutation"))),
    ("reverse", plain(dims=integers("dimensions"))),
    ("concatenate", _DIMENSION, SOME),
    ("slice", syntax.slice),
    ("dynamic_slice", plain(sizes=integers("slice_sizes")), SOME),
    ("real_dynamic_slice", plain(), 4),
    ("dynamic_update_slice", plain(), ANY[2:]),
    ("pad", _PAD, 2),
    ("dynamic_pad", plain(), 5),
    ("gather torch_index_select", None, 2),
    ("dynamic_gather", None, 3),
    ("scatter", None, ANY[3:], SOME, 1),
    ("sort", None, SOME, SOME, 1),
    # Sums and products.
    ("reduce", syntax.reduce, ANY[2:], SOME, 1),
    ("reduce_window", None, ANY[2:], SOME, 1),
    ("select_and_scatter", None, 3, 1, 2),
    ("dot", plain(precision=syntax.precision), 2),
    ("dot_general", syntax.dot_general, 2),
    ("einsum", _EINSUM, 2),
    ("unary_einsum", _EINSUM),
    ("convolution", syntax.convolution, 2),
    ("dynamic_conv", None, 3),
    ("batch_norm_inference", None, 5),
    ("batch_norm_training", None, 3, 3),
    ("batch_norm_grad", None, 5, 3),
    ("fft", plain(type=word("fft_type"), length=integers("fft_length"))),
    ("cholesky", plain(lower=flag("lower"))),
    ("triangular_solve", None, 2),
    ("rng_bit_generator", plain(algorithm=word("rng_algorithm")), 1, 2),
    # Control.
    ("while", syntax.loop, ANY, ANY, 2),
    ("if", None, 1, ANY, 2),
    ("case", None, 1, ANY, SOME),
    ("return", plain(syntax.no_results), ANY, 0, 0, _ENDS),
    ("tuple", plain(syntax.tuple_types), ANY),
    ("get_tuple_element", syntax.tuple_element),
    ("optimization_barrier", syntax.barrier, ANY, ANY),
    ("composite", syntax.composite, ANY, ANY, 0, [CALLS]),
    ("custom_call", syntax.custom_call, ANY, ANY, 0, [CALLS]),
]
OPS = [op for names, *rest in _TABLE for op in define(f"stablehlo: {names}", *rest)]
