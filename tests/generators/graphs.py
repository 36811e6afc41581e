"""Seeded random control-flow graphs, as MLIR functions that always end."""

import random

TYPES = "i32, i32, i32"


def random_function(seed, name):
    """`@name(%seed: i32) -> i32`. Each block stirs its values, so any wrong path shows.

    Every block spends one unit of fuel, and a branch goes backwards only while some is left.
    """
    choose = random.Random(seed)
    count = choose.randint(2, 14)
    backwards = choose.choice([0, 0.15, 0.4])

    def successors(block):
        forward = [min(count, block + choose.choice([1, 1, 1, 2, 3, 6])) for _ in range(4)]
        others = [
            choose.randint(1, block) if block and choose.random() < backwards else each
            for each in forward[1:]
        ]
        return [forward[0], *others[: choose.choice([0, 1, 1, 1, 3])]]

    graph = [successors(block) for block in range(count)] + [[]]
    dominators = _dominators(graph)

    def text_of(block):
        known = [f"%v{each}" for each in dominators[block] - {block}]
        known += [f"%{name}{each}" for each in dominators[block] for name in "xy"]
        known.sort()
        lines = [
            f"%k{block} = arith.constant {choose.randrange(3, 1000, 2)} : i32",
            f"%m{block} = arith.muli %x{block}, %k{block} : i32",
            f"%s{block} = arith.addi %m{block}, {choose.choice(known)} : i32",
            f"%v{block} = arith.xori %s{block}, %k{block} : i32",
            f"%left{block} = arith.subi %fuel{block}, %one : i32",
        ]
        if block:
            lines.insert(0, f"^{block}(%fuel{block}: i32, %x{block}: i32, %y{block}: i32):")
        if not graph[block] or (block and choose.random() < 0.05):
            return [*lines, f"return %v{block} : i32"]

        def jump(to):
            return f"^{to}(%left{block}, %v{block}, {choose.choice(known)} : {TYPES})"

        first, *others = map(jump, graph[block])
        if not others:
            return [*lines, f"cf.br {first}"]
        lines += [
            f"%h{block} = arith.shrui %v{block}, %three : i32",
            f"%r{block} = arith.remui %h{block}, %five : i32",
            f"%go{block} = arith.cmpi sgt, %left{block}, %zero : i32",
            f"%w{block} = arith.select %go{block}, %r{block}, %five : i32",
        ]
        if len(others) > 1:
            cases = ", ".join(f"{case}: {to}" for case, to in enumerate(others))
            return [*lines, f"cf.switch %w{block} : i32, [default: {first}, {cases}]"]
        predicate, arms = choose.choice([("slt", [*others, first]), ("sge", [first, *others])])
        test = f"%c{block} = arith.cmpi {predicate}, %w{block}, %three : i32"
        return [*lines, test, f"cf.cond_br %c{block}, {arms[0]}, {arms[1]}"]

    order = choose.sample(range(1, count + 1), count)
    constants = {"zero": 0, "one": 1, "three": 3, "five": 5, "fuel0": 30, "y0": 7}
    return "\n".join(
        [
            f"func.func @{name}(%x0: i32) -> i32 {{",
            *(f"%{name} = arith.constant {value} : i32" for name, value in constants.items()),
            *(line for block in (0, *order) for line in text_of(block)),
            "}",
        ]
    )


def _dominators(graph):
    """A block that nothing reaches gets only the entry and itself."""

    def reached(without):
        found = [0] * (without != 0)
        for block in found:
            found += [to for to in dict.fromkeys(graph[block]) if to not in (*found, without)]
        return set(found)

    blocks, everything = range(len(graph)), reached(None)
    cut_off = [everything - reached(block) for block in blocks]
    return [{0, block} | {d for d in blocks if block in cut_off[d]} for block in blocks]


def program(seeds, loop, inputs=8):
    """Prints each function's result for each input, from a loop: `scf.for` or `scf.parallel`."""
    size = len(seeds)
    type = f"memref<{size}x{inputs}xi32>"
    header = {
        "scf.for": "scf.for %i = %c0 to %n step %c1",
        "scf.parallel": "scf.parallel (%i) = (%c0) to (%n) step (%c1)",
    }[loop]
    loops = "".join(
        f"""
        {header} {{
          %x = arith.index_cast %i : index to i32
          %y = func.call @f{seed}(%x) : (i32) -> i32
          %row = arith.constant {row} : index
          memref.store %y, %out[%row, %i] : {type}
        }}"""
        for row, seed in enumerate(seeds)
    )
    functions = "\n".join(random_function(seed, f"f{seed}") for seed in seeds)
    return f"""{functions}
      func.func @main() {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %n = arith.constant {inputs} : index
        %out = memref.alloc() : {type}{loops}
        %any = memref.cast %out : {type} to memref<*xi32>
        call @printMemrefI32(%any) : (memref<*xi32>) -> ()
        return
      }}
      func.func private @printMemrefI32(memref<*xi32>)"""
