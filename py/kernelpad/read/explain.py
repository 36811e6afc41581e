"""Puts xDSL's parse errors in terms of the mistake that most likely caused them."""

import re

from kernelpad.ir.dialects.registry import op_named
from kernelpad.ir.nearest import misspelt
from kernelpad.ir.types import HOST_SCALARS
from kernelpad.read.forms import form_of

NOT_AN_OP = "expected an op here"

_NUMBER = re.compile(r"-?\d{1,18}(\.\d{0,18})?")
_WORD = re.compile(r"[A-Za-z_][\w$]*(?![\w.])")
_SYMBOL = re.compile(r"[ \w]*@")
_OP_NAME = re.compile(r'(?:%[^=\n]*=\s*)?"?([\w.]+)')
_WANTS_TYPE = re.compile(r"^(?:type|attribute) expected|^expected (?:shape |element )?type")
_TYPE = re.compile(r"[A-Za-z]\w*+(?![.\w])")
_CONTAINERS = ("memref", "tensor", "vector")
_OTHER_NAMES = {
    **{"float": "f32", "float32": "f32", "double": "f64", "float64": "f64", "half": "f16"},
    **{"int": "i32", "int32": "i32", "u32": "i32", "int64": "i64", "bool": "i1"},
}
_PLAIN_WORDS = {"operand": "a %name", "region": "'{'", "identifier": "a word"}
_LOOKALIKES = {
    **dict.fromkeys("\u201c\u201d\u2018\u2019'", 'a straight double quote, "'),
    **dict.fromkeys("\u2010\u2011\u2013\u2014\u2212", "a plain hyphen, -"),
    **{"\u00d7": "the letter x", "\u2192": "->"},
}
_WRONG_TYPE = re.compile(r"Unexpected attribute (\S+?)\.?$|(\S+) should be of base attribute (\w+)")
_NAMED = re.compile(r"\w+\s*:")
_TOKEN = re.compile(r"[%@#!^]?[\w$.]{1,40}|->|\S")
_STATEMENT = re.compile(r'%[\w$.:, %-]++=|"?[a-z]++\.[a-z]|return\b|[}^]')
_BAD_FLOAT = re.compile(r"constant\s+(-?(?:[\d.]++f|\.\d++|\d++[eE][-+]?\d++|\d++,\d++))\s")
# xDSL says "Expected ','", "'(' expected" and "expect symbol name", with more after any of them.
_EXPECTED = re.compile(r"(?:Expected|expect) (one of .*'|'[^']+'|[^.!,]+)|('[^']+'|\w+) expected\b")
_QUOTED_OR_BRACE = re.compile(r'//[^\n\r]*+|"(?:[^"\\\n]++|\\.)*+"|([{}])')


def explain_syntax(
    text: str, op_start: int, read: int, position: int, message: str
) -> tuple[int, str]:
    """Where the mistake is, and what to say of it. The parser has got as far as `read`."""
    if position >= max(1, len(text.rstrip())):
        return position, "the text ends in the middle of an op. Is a closing } missing?"
    if "limit of" in message:
        return position, message
    line_start = max(text.rfind(each, 0, position) for each in "\r\n") + 1
    number = _BAD_FLOAT.search(text, line_start, position + 40)
    if number and number.start(1) <= position < number.end(1):
        remedy = "Write a float with a digit, then a point, and no suffix, as in 0.5 or 1.0e3"
        return number.start(1), f"MLIR has no number {number[1]}. {remedy}"
    if mistake := _mistaken_token(text, op_start, position, message):
        return position, mistake
    token = match[0] if (match := _TOKEN.match(text, position)) else " "
    if message.startswith(NOT_AN_OP) or " is not an op. Is" in message:
        before, op = (
            text[line_start:position].strip(),
            _OP_NAME.match(text[line_start:position].lstrip()),
        )
        if op and before and not before.endswith(("{", "}", "=")):
            return position, _with_form(f"'{token}' cannot stand here, after {op[1]}", op[1])
        return position, f"{NOT_AN_OP}, not '{token}'" if message == NOT_AN_OP else message
    # What an op lacks is noticed only at the next one.
    is_at_next = position == read and _STATEMENT.match(text, position)
    end = _line_end_before(text, op_start, position) if is_at_next else None
    if end and message.startswith("Expected ':'"):
        type = "memref<8xf32>" if _op_at(text, op_start).startswith("memref.") else "f32"
        return end, f"the op's type is missing. End the line with it, as in `: {type}`"
    if message.startswith("Floating point value is not valid"):
        message = "a number with a point needs a float type. Write 1 : i32, or 1.0 : f32"
    elif wrong_type := explain_type(text, op_start, message):
        message = wrong_type
    elif wanted := _EXPECTED.match(message):
        found = "at the end of this line" if end else f"here, not '{token}'"
        what = wanted[1] or wanted[2]
        what = _PLAIN_WORDS.get(what.removeprefix("an "), what)
        message = _with_form(f"expected {what} {found}", _op_at(text, op_start))
    elif "expected" in message.lower():
        message = _with_form(message, _op_at(text, op_start))
    return end or position, message


def _mistaken_token(text: str, op_start: int, position: int, message: str) -> str | None:
    lowered, before = message.lower(), text[op_start:position].rstrip()
    wants_value = "operand" in lowered and "expected" in lowered and "type" not in lowered
    wants_value |= lowered.startswith(("expected ']'", "expected ')'")) and before.endswith(
        ("[", "(", ",")
    )
    if wants_value and (number := _NUMBER.match(text, position)):
        name, type = ("%value", "f32") if number[1] else (f"%c{number[0]}", "index")
        example = f"{name} = arith.constant {number[0]} : {type}"
        return f"an op takes names, and not a number. Name it first, as in {example}"
    if lowered.startswith("expected '='") and text.startswith("[", position):
        return _with_form("an element is not set with =", "memref.store")
    wants_value = wants_value and "\n" not in text[op_start:position]
    wants_value |= (
        lowered.startswith("expected argument") and _NAMED.match(text, position) is not None
    )
    if wants_value and (word := _WORD.match(text, position)):
        return f"a value's name starts with %. Write %{word[0]}"
    if (word := _WORD.match(text, position)) and before.endswith(("func", "call")):
        if _SYMBOL.match(text, word.end()):
            return f"'{word[0]}' cannot stand before this function's name. Remove it"
        return f"a function's name starts with @. Write @{word[0]}"
    if lowered.startswith("expected ']'") and text.startswith(("+", "-", "*"), position):
        return "this index must be one value. Compute it first, as with arith.addi"
    if text.startswith(("# ", "/*"), position):
        return "a comment starts with //"
    if defined := re.fullmatch(r"SSA value (%\S+) is already defined", message):
        cause = f"{defined[1]} is already defined, and a name gets its value only once"
        return f"{cause}. Choose a new name"
    if counts := re.match(r"Operation has (\d+) results, but was given (\d+)", message):
        cause = f"{_op_at(text, op_start)} gives {counts[1]} results here, not {counts[2]}"
        return f"{cause}. Write one name for each, and no = if there are none"
    if lowered.startswith("operation name expected"):
        return "an op's name must follow the =, as in %sum = arith.addf %x, %y : f32"
    if lowered.startswith("expected suffix identifier"):
        return f"a name must follow {text[position]}, with no space between"
    if lowered.startswith("expected 'x' in shape"):
        return "a shape has an x after each size, then the element's type, as in memref<4x8xf32>"
    if message.startswith("Unexpected character"):  # It may well be invisible.
        character = text[position]
        return f"the character {character!r} cannot stand here. {_remedy_for(character)}"
    if text.startswith("sparse<", position):
        return "a sparse constant is not supported. Write all of its elements in dense<...>"
    if _WANTS_TYPE.search(lowered) and (type := _TYPE.match(text, position)):
        guess = _OTHER_NAMES.get(type[0]) or misspelt(type[0], [*HOST_SCALARS, *_CONTAINERS])
        remedy = f"Did you mean {guess}?" if guess else "Use one such as f32 or memref<4xi32>"
        return f"'{type[0]}' is not a type. {remedy}"
    return None


def _remedy_for(character: str) -> str:
    if character == ";":
        return "An op needs no semicolon, and a comment starts with //"
    if character == "\ufffd":
        return "It stands for bytes that are not UTF-8. Save the file as UTF-8"
    return f"Write {_LOOKALIKES[character]}" if character in _LOOKALIKES else "Remove it"


def _op_at(text: str, start: int) -> str:
    return op[1] if (op := _OP_NAME.match(text, start)) else "this op"


def _with_form(cause: str, op: str) -> str:
    return f"{cause.rstrip('.')}. Write it as in: {form}" if (form := form_of(op)) else cause


def explain_braces(text: str) -> str:
    """A brace too many or too few often shows first as a name that is not known."""
    braces = _QUOTED_OR_BRACE.findall(text)
    if not (unclosed := braces.count("{") - braces.count("}")):
        return ""
    fault = "missing" if unclosed > 0 else "out of place"
    return f" Or is a closing }} {fault}? The braces do not pair up."


def explain_type(text: str, op_start: int, message: str) -> str | None:
    """For an op that was given a type of the wrong kind."""
    wrong, op = _WRONG_TYPE.search(message), _OP_NAME.match(text, op_start)
    if wrong is None or op is None:
        return None
    name, type = op[1], wrong[1] or wrong[2]
    if wrong[3] in _CONTAINERS:
        return f"the type after the colon must be the array's, {wrong[3]}<...>, not {type}"
    if type.startswith("memref<") and name.startswith(("arith.", "math.")):
        return f"{name} does not take a whole {type}. Load its elements first, with memref.load"
    is_float = re.search(r"f\d+>*$", type) is not None
    sibling = name[:-1] + ("f" if is_float else "i")
    guesses = (sibling, re.sub("[su]f$", "f", sibling), f"{sibling[:-1]}si")
    other = next((guess for guess in guesses if guess != name and op_named(guess)), None)
    return f"{name} does not take {type}. " + (
        f"Use {other}" if other else "Convert the value first"
    )


def _line_end_before(text: str, op_start: int, position: int) -> int | None:
    """Where the code of an earlier line stops, if the token at `position` starts its own line."""
    *earlier, last = re.split("[\r\n]", text[op_start:position])
    while earlier and not last.strip():
        line = earlier.pop()
        if code := line.partition("//")[0].rstrip():
            return op_start + sum(len(each) + 1 for each in earlier) + len(code)
    return None
