"""`dense_resource<name>`: a constant whose bytes stand at the end of the file, as models' do."""

import math
import re
from typing import Any

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.parser import Parser

from kernelpad.ir.dialects.builtin import dense_from_bytes
from kernelpad.ir.types import held_as, name_of, shape_of

_ALIGNMENT_BYTES = 4  # A blob starts with its alignment.


def parse_resource(parser: Parser, type: Any = None) -> DenseIntOrFPElementsAttr:
    """`<name>`, then `: type` unless that is given."""
    start, text = parser.pos, parser.lexer.input.content
    with parser.in_angle_brackets():
        name = parser.parse_identifier_or_str_literal()
    if type is None:
        parser.parse_punctuation(":")
        type = parser.parse_type()
    element = getattr(type, "element_type", type)
    if not hasattr(type, "shape") or None in shape_of(type) or not held_as(name_of(element)):
        parser.raise_error("a resource needs a tensor of numbers, of static shape", start)
    blob = re.compile(rf'[\s{{,]"?{re.escape(name)}"?\s*:\s*"0x((?:[0-9a-fA-F]{{2}})*+)"')
    if (metadata := text.find("{-#", start)) < 0 or not (found := blob.search(text, metadata)):
        parser.raise_error(
            f"the values of {name} are not in this file. Print it without eliding large "
            "constants, or make this an argument",
            start,
        )
    data = bytes.fromhex(found[1])[_ALIGNMENT_BYTES:]
    if (dense := dense_from_bytes(type, data)) is None:
        size = math.prod(type.get_shape()) * element.compile_time_size  # pyright: ignore
        parser.raise_error(f"{name} has {len(data)} bytes, and a {type} takes {size}", start)
    return dense


def skip_metadata(parser: Parser) -> None:
    """`{-# ... #-}`"""
    if (end := parser.lexer.input.content.find("#-}", parser.pos)) < 0:
        parser.raise_error("this {-# is not closed")
    parser._resume_from(end + len("#-}"))
