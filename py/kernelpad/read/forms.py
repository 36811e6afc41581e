"""How the commonest ops are written, for the message about one that is written wrongly."""

import re

_ARRAY = "memref<4x4xf32>"
_FORMS = {
    r"arith\.constant": "%y = {op} 1.0 : f32",
    r"arith\.(add|sub|mul|div|rem|m(in|ax)(imum|num))f": "%y = {op} %x, %x : f32",
    r"arith\.(add|sub|mul|and|or|xor|shl|(div|rem|min|max|shr)[su])i": "%k = {op} %i, %j : index",
    r"arith\.negf|math\.(sqrt|exp|log|sin|cos|tanh|absf)": "%y = {op} %x : f32",
    r"arith\.cmpf": "%less = {op} olt, %x, %x : f32",
    r"arith\.cmpi": "%less = {op} slt, %i, %j : index",
    r"arith\.select": "%k = {op} %flag, %i, %j : index",
    r"arith\.index_cast(ui)?": "%k = {op} %i : index to i32",
    r"arith\.[su]itofp": "%y = {op} %n : i32 to f32",
    r"arith\.fpto[su]i": "%k = {op} %x : f32 to i32",
    r"memref\.alloca?": f"%b = {{op}}() : {_ARRAY}",
    r"(memref|affine)\.load": f"%y = {{op}} %a[%i, %j] : {_ARRAY}",
    r"(memref|affine)\.store": f"{{op}} %x, %a[%i, %j] : {_ARRAY}",
    r"memref\.dim": f"%size = {{op}} %a, %i : {_ARRAY}",
    r"scf\.for": "{op} %k = %i to %j step %by { ... }",
    r"scf\.parallel": "{op} (%k) = (%i) to (%j) step (%by) { ... }",
    r"scf\.if": "{op} %flag { ... } else { ... }",
    r"affine\.for": "{op} %k = 0 to 4 { ... }",
    r"gpu\.(thread_id|block_id|block_dim|grid_dim|global_id)": "%k = {op} x",
    r"(func\.)?call": "%y = {op} @f(%x, %i) : (f32, index) -> f32",
    r"func\.func": "{op} @g(%x: f32) -> f32 { ... }",
    r"vector\.print": '{op} %x : f32, or {op} str "text"',
}


def form_of(op: str) -> str | None:
    forms = (form for names, form in _FORMS.items() if re.fullmatch(names, op))
    return next(forms, "").replace("{op}", op) or None
