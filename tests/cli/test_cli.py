import io
import json
import sys

import numpy as np
import pytest

import kernelpad
from kernelpad.benchmark.cases import Case
from kernelpad.benchmark.mlir import program
from kernelpad.cli import main
from tests.api.test_api import AXPY
from tests.support.kernels import kernel

TWO = "func.func @a() { return }\nfunc.func @b() { return }"
FAILS_LATE = """func.func @main(%n: i32) {
  vector.print %n : i32
  %q = arith.divsi %n, %n : i32
  vector.print %q : i32
  return
}"""


@pytest.fixture
def cli(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(command, source, *options):
        (tmp_path / "in.mlir").write_bytes(source if isinstance(source, bytes) else source.encode())
        status = main([command, "in.mlir", *options])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in options else out, err

    return call


def test_compile_prints_the_wgsl_of_standard_input(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(AXPY.encode())))
    assert main(["compile", "-"]) == 0
    assert capsys.readouterr().out == kernelpad.compile(AXPY).wgsl


def test_arguments_go_by_position_or_name_and_results_are_saved(cli):
    np.save("y.npy", np.float32([1, 2]))
    np.save("x.npy", np.float64([10, 20]))
    options = ["--arg", "0=y.npy", "--arg", "x=x.npy", "--arg", "%scale=-5e-1", "--save", "out.npz"]
    status, out, err = cli("run", AXPY, *options)
    assert (status, out) == (0, "")
    assert "result0 = 2 : index" in err
    saved = {name: array.tolist() for name, array in np.load("out.npz").items()}
    assert saved == {"arg0": [-4, -8], "arg1": [10, 20], "result0": 2, "result1": [-4, -8]}


def test_a_failure_keeps_the_output_and_points_at_the_line(cli):
    status, out, err = cli("run", FAILS_LATE, "--arg", "n=0")
    assert (status, out) == (1, "0\n")
    assert err.startswith("in.mlir:3:3: error: integer division by zero")
    assert err.endswith("  %q = arith.divsi %n, %n : i32\n  ^\n")
    status, report, _ = cli("run", FAILS_LATE, "--arg", "n=0", "--json")
    assert (status, report["ok"], report["stdout"], report["dispatches"]) == (1, False, "0\n", 0)
    assert [(d["severity"], d["line"], d["column"]) for d in report["diagnostics"]] == [
        ("error", 3, 3)
    ]


def test_without_a_main_the_choices_are_listed(cli):
    status, _, err = cli("run", TWO)
    assert status == 1 and "a, b" in err
    assert cli("run", TWO, "--entry", "b")[0] == 0


@pytest.mark.parametrize(
    "options",
    [["--arg", "m=1"], ["--arg", "n=1.5"], ["--arg", "n=no.npy"], ["--grid", "a"], ["--fast"]],
    ids=" ".join,
)
def test_wrong_usage_exits_with_2_and_still_prints_json(cli, options):
    status, report, _ = cli("run", FAILS_LATE, *options, "--json")
    assert (status, report["ok"], len(report["diagnostics"])) == (2, False, 1)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"ML\xefR\x0dMLIR22\x00", "1:1: error: this is MLIR bytecode"),
        (b"\x93NUMPY\x01\x00", "1:1: error: this is a NumPy array"),
        (
            b"// caf\xe9\n\x93",
            "2:1: error: the character '\ufffd' cannot stand here. It stands",
        ),
        ("\ufeff  foo.bar".encode(), "1:3: error: foo.bar"),
        ("\r\n\tfoo.bar // \x1b[2J".encode("utf-16"), "2:2: error: foo.bar"),
    ],
)
def test_bytes_are_decoded_or_named(cli, data, words):
    status, _, err = cli("compile", data)
    assert status == 1
    assert err.startswith(f"in.mlir:{words}")
    assert "\x1b" not in err


@pytest.mark.parametrize("name", ["heat-509x517-o2", "wave-64x64x513-o8", "heat-2000x9-o2"])
def test_device_memory_stays_within_a_tenth_of_the_arrays(cli, name):
    case = Case.parse(name)
    other = kernelpad.compile(program(Case.parse("heat-300x300-o2")))
    other.run()  # Its idle buffers stay in the pool, and must not count.
    _, report, _ = cli("run", program(case), "--arg", "steps=3", "--json")
    assert case.array_bytes <= report["device_bytes"] <= 1.1 * case.array_bytes


def test_a_profile_is_a_table_or_a_part_of_the_json(cli):
    heat = program(Case.parse("heat-64x64-o2")), "--arg", "steps=1"
    status, out, err = cli("run", *heat, "--profile")
    assert (status, out) == (0, "")
    assert "\nheat_kernel " in err and "This device's peaks: " in err
    (found,) = cli("run", *heat, "--profile", "--json")[1]["profile"]["kernels"]
    assert found["count"] == 1 and found["ms"] > 0 and found["operations"] >= 9 * 64 * 64
    assert cli("run", *heat, "--json")[1]["profile"] is None
    assert cli("run", *heat, "--profile", "--device", "cpu")[0] == 2


def test_check_reports_faults_or_that_it_found_none(cli):
    racy = kernel("memref.store %id, %a[%c0] : !a")
    status, report, _ = cli("run", racy, "--check", "--json")
    assert (status, report["ok"], report["dispatches"]) == (1, False, 0)
    assert "race" in report["diagnostics"][-1]["message"]
    np.save("y.npy", np.float32([1, 2]))
    options = ["--check", "--arg", "0=y.npy", "--arg", "1=y.npy", "--arg", "2=3", "--save", "o.npz"]
    for device, words in (("gpu", "the GPU agrees"), ("cpu", "no fault was found.")):
        status, _, err = cli("run", AXPY, *options, "--device", device)
        saved = np.load("o.npz")
        assert (status, words in err) == (0, True)
        assert (saved["arg0"].tolist(), saved["arg1"].tolist()) == ([4, 8], [1, 2])


def test_explain_gives_a_line_for_each_loop(cli):
    status, out, _ = cli("explain", AXPY)
    assert (status, out.count("\n"), out.startswith("5: parallel")) == (0, 1, True)


def test_a_number_must_fit_unless_it_is_given_as_bits(cli):
    assert cli("run", FAILS_LATE, "--arg", "n=0xFFFFFFFE")[:2] == (0, "-2\n1\n")
    status, _, err = cli("run", FAILS_LATE, "--arg", "n=3000000000")
    assert (status, "For the same bits, give -1294967296" in err) == (2, True)
    statuses = [cli("run", AXPY, "--arg", f"scale={x}")[0] for x in ("1e300", "1e999", "-inf")]
    assert statuses == [2, 2, 0]


def test_a_file_may_end_in_capitals(cli):
    with open("X.NPY", "wb") as file:
        np.save(file, np.float32([1, 2, 3]))
    assert "result0 = 3 " in cli("run", AXPY, "--arg", "y=X.NPY")[2]


def test_a_tensor_result_is_shown_as_a_tensor(cli):
    source = "func.func @main(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }"
    assert "result0 = 2.5 : tensor<f32>" in cli("run", source, "--arg", "x=2.5")[2]


@pytest.mark.parametrize("options", [[], ["--check"]], ids=str)
def test_unsigned_and_complex_numbers_are_given_printed_and_saved(cli, options):
    types = "ui64, complex<f32>, tensor<2xui8>, tensor<2xcomplex<f64>>"
    arguments = ", ".join(
        f"%{n}: {type}" for n, type in zip("nzab", types.split(", "), strict=True)
    )
    source = f"func.func @main({arguments}) -> ({types}) {{ return %n, %z, %a, %b : {types} }}"
    np.save("a.npy", a := np.uint8([200, 1]))
    np.save("b.npy", b := np.array([1j, 0.1]))
    given = [f"--arg={each}" for each in (f"n={2**64 - 1}", "z=0.1-2j", "a=a.npy", "b=b.npy")]
    status, report, _ = cli("run", source, *given, "--json", "--save", "out.npz", *options)
    assert status == 0
    assert [each["type"] for each in report["results"]] == types.split(", ")
    texts = [str(2**64 - 1), "0.1-2.0j", *["an array of shape [2]"] * 2]
    assert [each["text"] for each in report["results"]] == texts
    saved = np.load("out.npz")
    for at, wanted in enumerate([np.uint64(2**64 - 1), np.complex64(0.1 - 2j), a, b]):
        np.testing.assert_array_equal(saved[f"result{at}"], wanted, strict=True)
