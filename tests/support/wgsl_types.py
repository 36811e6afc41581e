"""Finds the signed arithmetic in WGSL, whose expressions are nearly Python's."""

import ast
import re

_SCALARS = {"i": "i32", "u": "u32", "f": "f32"}
_CONVERSION = re.compile(r"([iuf])32|vec\d([iuf])")
_BUILTIN_RESULTS = {"arrayLength": "u32", "all": "bool", "any": "bool"}
_MAY_OVERFLOW = (ast.Add, ast.Sub, ast.Mult, ast.LShift, ast.USub)
_AS_PYTHON = [
    (r"bitcast<(\w+)>", r"\1"),
    (r"\b(0x[\da-f.]+p[-+]?\d+f?|\d+\.\d*(e[-+]?\d+)?|\d+e[-+]?\d+)", "f32()"),
    (r"\b(0x[\da-f]+|\d+)([iu])\b", r"\g<2>32()"),
    (r"&&|\|\|", " or "),
    (r"\(&", "("),
    (r"!(?!=)", "~"),
    (r"\b(and|def|del|elif|except|global|in|is|lambda|nonlocal|not|raise)\b", r"\1__"),
]


def _scalar_of(type):
    """Of a vector's or an array's elements too."""
    found = _CONVERSION.search(type)
    return _SCALARS[found[1] or found[2]] if found else type


def signed_arithmetic(wgsl):
    """Each i32 sum, difference, product, negation, left shift and abs: its function and its text.

    A `for` that counts in i32 is left out.
    """
    for pattern, replacement in [(r"//.*|/\*.*?\*/", ""), *_AS_PYTHON]:
        wgsl = re.sub(pattern, replacement, wgsl)
    results = re.findall(r"fn (\w+)\(.*\) -> (\w+)", wgsl)
    reader = _Reader(_BUILTIN_RESULTS | {name: _scalar_of(type) for name, type in results})
    for members in re.findall(r"struct \w+ {([^}]*)}", wgsl):
        reader.read(members)
    for statement in re.split(r"[;{}]", re.sub(r"for \((.*); .*(\+\+|\+= .*)\) {", r"\1;", wgsl)):
        reader.read(" ".join(re.sub(r"for \((.*)", r"\1", statement).split()))
    return reader.found


class _Reader:
    def __init__(self, results):
        self.found = []
        self._results = results
        self._names = {}
        self._members = {}
        self._function = None

    def read(self, statement):
        if statement.count(")") > statement.count("("):  # The end of a `for`'s header.
            statement = statement[:-1]
        if header := re.search(r"\bfn (\w+)", statement):
            self._function = header[1]
        if header or ":" in statement:
            declared = re.findall(r"(\w+): (\w+(?:<.*>)?)", statement)
            scope = self._names if re.search(r"\b(fn|var|override)\b", statement) else self._members
            scope |= {name: _scalar_of(type) for name, type in declared}
        elif bound := re.fullmatch(r"(let|const|var) (\w+) = (.*)", statement):
            self._names[bound[2]] = self._type(bound[3]) or (None if bound[1] == "const" else "i32")
        elif assignment := re.fullmatch(r"(.*?) ([-+*|&^]|<<|>>)?= (.*)", statement):
            self._type(f"({assignment[1]}) {assignment[2] or '|'} ({assignment[3]})")
        else:
            keywords = r"^(else if|if|while|return|switch|case|else|loop|break|default|struct.*)\b"
            self._type(re.sub(keywords, "", statement).strip() or "0")

    def _type(self, text):
        return self._visit(ast.parse(text, mode="eval").body)

    def _visit(self, node):
        """None for a number that has no type yet."""
        match node:
            case ast.Name(name):
                return "bool" if name in ("true", "false") else self._names[name]
            case ast.Attribute(whole, member):
                type = self._visit(whole)
                if member in ("old_value", "exchanged"):
                    return type if member == "old_value" else "bool"
                return type if type in (*_SCALARS.values(), None) else self._members[member]
            case ast.Subscript(array, index):
                self._visit(index)
                return self._visit(array)
            case ast.Call(ast.Name(name), arguments):
                types = [*map(self._visit, arguments)]
                if _CONVERSION.fullmatch(name) or name[0].isupper():
                    return _scalar_of(name)
                if name in self._results:
                    return self._results[name]
                return self._note(node, types[:2], name == "abs")
            case ast.BinOp(a, op, b):
                types = [self._visit(a), self._visit(b)]
                if isinstance(op, ast.LShift | ast.RShift):
                    types = [types[0] or "i32"]
                return self._note(node, types, isinstance(op, _MAY_OVERFLOW))
            case ast.UnaryOp(op, a):
                return self._note(node, [self._visit(a)], isinstance(op, _MAY_OVERFLOW))
            case ast.Compare(a, _, others) | ast.BoolOp(_, [a, *others]):
                for each in (a, *others):
                    self._visit(each)
                return "bool"
        assert isinstance(node, ast.Constant), ast.unparse(node)
        return None

    def _note(self, node, types, may_overflow):
        type = next(filter(None, types), None)
        if may_overflow and type == "i32":
            self.found.append((self._function, ast.unparse(node)))
        return type
