"""The indices of linalg's named ops, written as for an einsum.

`oh+kh` is a sliding window: the output's position times the stride, plus the kernel's position
times the dilation. An operand with no indices is a scalar.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

_PRODUCTS = {
    "dot": "k, k, ",
    "matvec": "m k, k, m",
    "vecmat": "k, k n, n",
    "matmul": "m k, k n, m n",
    "matmul_transpose_a": "k m, k n, m n",
    "matmul_transpose_b": "m k, n k, m n",
    "mmt4d": "m k m0 k0, n k n0 k0, m n m0 n0",
    "batch_matvec": "b m k, b k, b m",
    "batch_vecmat": "b k, b k n, b n",
    "batch_matmul": "b m k, b k n, b m n",
    "batch_matmul_transpose_a": "b k m, b k n, b m n",
    "batch_matmul_transpose_b": "b m k, b n k, b m n",
    "batch_mmt4d": "b m k m0 k0, b n k n0 k0, b m n m0 n0",
    "batch_reduce_matmul": "b m k, b k n, m n",
    "quantized_matmul": "m k, k n, , , m n",
    "quantized_batch_matmul": "b m k, b k n, , , b m n",
    "conv_1d": "ow+kw, kw, ow",
    "conv_2d": "oh+kh ow+kw, kh kw, oh ow",
    "conv_3d": "od+kd oh+kh ow+kw, kd kh kw, od oh ow",
}
# These names spell the layouts of the image and of the filter. `_q` adds two zero points.
_CONVOLUTIONS = """
    conv_1d_nwc_wcf conv_1d_ncw_fcw
    conv_2d_nhwc_hwcf conv_2d_nhwc_hwcf_q conv_2d_nhwc_fhwc conv_2d_nhwc_fhwc_q
    conv_2d_nchw_fchw conv_2d_nchw_fchw_q
    conv_2d_ngchw_fgchw conv_2d_ngchw_gfchw conv_2d_ngchw_gfchw_q
    conv_2d_nhwgc_gfhwc conv_2d_nhwgc_gfhwc_q
    conv_3d_ndhwc_dhwcf conv_3d_ndhwc_dhwcf_q conv_3d_ncdhw_fcdhw
    depthwise_conv_1d_nwc_wc depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wcm
    depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwc_q depthwise_conv_2d_nchw_chw
    depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nhwc_hwcm_q
    depthwise_conv_3d_ndhwc_dhwc depthwise_conv_3d_ncdhw_cdhw depthwise_conv_3d_ndhwc_dhwcm
"""
_POOLINGS = {
    "nwc": "sum max min max_unsigned min_unsigned",
    "ncw": "sum max",
    "nhwc": "sum max min max_unsigned min_unsigned",
    "nchw": "sum max",
    "ndhwc": "sum max min",
}
_SPACE = "dhw"


@dataclass(frozen=True)
class Signature:
    text: str
    pooling: str | None = None  # How a window's elements combine. Other ops sum products.

    @cached_property
    def operands(self) -> list[list[str]]:
        return [operand.split() for operand in self.text.split(",")]

    @cached_property
    def dimensions(self) -> list[str]:
        """The batch, the output's indices, and those summed over, as a given map takes them."""
        names = dict.fromkeys([*self.operands[-1], *self.operands[1]])
        return sorted(names, key=lambda name: name != "b")

    @property
    def windows(self) -> list[str]:
        return [index for index in self.operands[0] if "+" in index]

    def maps(self, strides: Sequence[int], dilations: Sequence[int]) -> list[AffineMap]:
        def expression(index: str) -> AffineExpr:
            first, *second = (AffineDimExpr(self.dimensions.index(n)) for n in index.split("+"))
            if not second:
                return first
            window = self.windows.index(index)
            return _scaled(first, strides[window]) + _scaled(second[0], dilations[window])

        rank = len(self.dimensions)
        return [AffineMap(rank, 0, tuple(map(expression, each))) for each in self.operands]


def _scaled(dimension: AffineExpr, factor: int) -> AffineExpr:
    return dimension if factor == 1 else dimension * factor


def _sliding(image: str, filter: str, output: str, scalars: int = 0) -> str:
    def spell(layout: str, pattern: str) -> str:
        return " ".join(pattern.replace("_", a) if a in _SPACE else a for a in layout)

    inputs = [spell(image, "o_+k_"), spell(filter, "k_"), *[""] * scalars]
    return ", ".join([*inputs, spell(output, "o_")])


def _signatures() -> Iterator[tuple[str, Signature]]:
    for name, text in _PRODUCTS.items():
        yield name, Signature(text)
    for name in _CONVOLUTIONS.split():
        *_, image, filter = name.removesuffix("_q").split("_")
        output = image.replace("c", "f") if "f" in filter else image + "m" * ("m" in filter)
        yield name, Signature(_sliding(image, filter, output, 2 * name.endswith("_q")))
    for image, kinds in _POOLINGS.items():
        text = _sliding(image, "".join(axis for axis in image if axis in _SPACE), image)
        for kind in kinds.split():
            yield f"pooling_{image}_{kind}", Signature(text, kind)


SIGNATURES = dict(_signatures())

# The functions of elements that have an op of their own name, and how many inputs each takes.
ELEMENTWISE = {
    name: count
    for count, names in enumerate(
        (
            "copy fill abs ceil erf exp floor log negf reciprocal round rsqrt sqrt square tanh",
            "add sub mul div div_unsigned max min powf",
            "select",
        ),
        start=1,
    )
    for name in names.split()
}
# What `linalg.elementwise` and its two forerunners may name.
FUNCTIONS = {
    **{name: n for name, n in ELEMENTWISE.items() if name not in ("copy", "fill")},
    **dict.fromkeys(("max_signed", "min_signed", "max_unsigned", "min_unsigned"), 2),
}
