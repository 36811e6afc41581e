"""`--arg` with a file of several arrays."""

import io
import json
import zipfile

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from kernelpad.cli import main
from kernelpad.ir.diagnostics import Fault
from kernelpad.runtime.matching import match

PROGRAM = """func.func @main(%arg0: tensor<2xf32> loc("params['dense']['bias']"),
    %arg1: tensor<3xbf16> loc("params['dense']['kernel']"), %arg2: tensor<f32> loc("x")) { return }
"""
BIAS, KERNEL, X = np.float32([1, 2]), np.float32([0.5, -3, 256]), np.array(7, np.float32)
WEIGHTS = {"dense/bias": BIAS, "dense/kernel": KERNEL.astype(ml_dtypes.bfloat16)}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives the exit status, the messages, and the arguments that the program got."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.mlir").write_text(PROGRAM)

    def with_arguments(*arguments, more=()):
        options = [word for each in arguments for word in ("--arg", each)]
        fixed = ["--device", "cpu", "--json", "--save", "out.npz", *more]
        status = main(["run", "p.mlir", *fixed, *options])
        told = " ".join(d["message"] for d in json.loads(capsys.readouterr().out)["diagnostics"])
        return status, told, [a.tolist() for a in np.load("out.npz").values()] if not status else []

    return with_arguments


def test_by_name_by_position_and_from_several_files(run):
    done = 0, "", [BIAS.tolist(), KERNEL.tolist(), 7]
    save_file(WEIGHTS, "w.safetensors")
    np.savez("w.npz", **WEIGHTS)
    np.savez("all.npz", BIAS, KERNEL, X)
    np.savez("in.npz", in0=BIAS, in1=KERNEL, in2=X + 1, out0=X)
    np.savez("one.npz", anything=X)
    assert run("w.safetensors", "x=7") == done
    assert run("params=w.npz", "x=one.npz") == done
    assert run("all.npz") == done
    assert run("in.npz", "arg2=7") == done
    assert run("w.npz", "2=all.npz") == done


def test_what_is_missing_spare_or_misshapen_is_named(run):
    def told(status, **arrays):
        np.savez("w.npz", **arrays)
        found = run("w.npz")
        assert found[0] == status
        return found[1]

    assert "no array for %x in w.npz. No argument takes y" in told(1, **WEIGHTS, y=X)
    assert "No argument takes mask" in told(0, **WEIGHTS, x=X, mask=X)
    assert "x in w.npz does not fit: %x is a tensor<f32>" in told(1, **WEIGHTS, x=BIAS)
    assert "has arr_3, but there are only 3" in told(1, arr_0=BIAS, arr_1=KERNEL, arr_2=X, arr_3=X)
    assert "no array in w.npz is named like" in told(1, a=X, b=X)
    assert "both x and arr_2 in w.npz could be %x" in told(1, **WEIGHTS, x=X, arr_2=X)
    np.savez("w.npz", **WEIGHTS, x=X)
    assert "both w.npz and ./w.npz" in run("w.npz", "./w.npz")[1]
    assert "over the limit of 64 bytes" in run("w.npz", more=["--memory", "64"])[1]


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def test_damaged_files_and_pickles_are_refused(run, tmp_path):
    np.savez("pickle.npz", **WEIGHTS, x=np.array(Trap(), object))
    assert "x in pickle.npz is not an array of numbers" in run("pickle.npz")[1]
    assert not (tmp_path / "sprung").exists()

    save_file({**WEIGHTS, "x": X}, "w.safetensors")
    np.savez("w.npz", **WEIGHTS, x=X)
    for name in "w.safetensors", "w.npz":
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-9])
        assert run(name)[0] == 2
        assert f"{name} is not a whole" in run(name)[1]

    header = {"descr": "<f4", "fortran_order": False, "shape": (1 << 50,)}
    np.lib.format.write_array_header_1_0(lie := io.BytesIO(), header)
    for content in lie.getvalue(), b"text":
        with zipfile.ZipFile("lie.npz", "w") as archive:
            archive.writestr("x.npy", content)
        assert "x in lie.npz is not an array" in run("lie.npz")[1]


def test_save_does_not_write_over_an_input(run):
    np.savez("out.npz", BIAS, KERNEL, X)
    assert "it is the input out.npz" in run("out.npz")[1]


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ("params/dense/kernel", "params['dense']['kernel']"),
        ("h.0.attn.weight h.10.attn.weight", "p['h'][0]['attn']['weight'] p.h[10].attn.weight"),
        ("h.0.w", "weights['h.0.w']"),
        ("w a.w", "p['w'] p['a']['w']"),
        ("Dense_0/kernel", "variables['params']['Dense_0']['kernel']"),
        ("params/dense/kernel", "p['dense']['kernel']"),
        ("model.w", "w"),
        ("0.0 0.1 x", "p[0][0] p[0][1] x"),
        ("0 1", "p[0] p[1]"),
    ],
)
def test_names_that_match(keys, names):
    keys, names = keys.split(), names.split()
    found = match("f", keys[::-1], names, range(len(names)))
    assert [keys[::-1][found[at]] for at in range(len(names))] == keys


@pytest.mark.parametrize(
    ("keys", "names"), [("w", "a['w'] b['w']"), ("a.w b.w", "w"), ("a.w a/w", "a['w']")]
)
def test_it_never_picks_one_of_two(keys, names):
    with pytest.raises(Fault, match="could be"):
        match("f", keys.split(), names.split(), range(len(names.split())))


def test_digits_are_a_lists_indices_before_they_are_positions():
    assert match("f", ["0", "1"], ["x", "p[0]", "p[1]"], range(3)) == {1: 0, 2: 1}
    assert match("f", ["0", "1"], ["x", "y"], range(2)) == {0: 0, 1: 1}


@pytest.mark.parametrize("more", [[], ["--check"], ["--arg", "n=3"]])
def test_a_tensor_of_no_axes_is_a_number(tmp_path, capsys, more):
    (path := tmp_path / "p.mlir").write_text("""func.func @main(
        %n: tensor<i32> {kernelpad.default = 3}, %x: tensor<f32> {kernelpad.default = 0.1})
        -> (tensor<i32>, tensor<f32>) {
      %twice = arith.addi %n, %n : tensor<i32>
      return %twice, %x : tensor<i32>, tensor<f32>
    }""")
    assert main(["run", str(path), "--json", *more]) == 0
    assert [each["text"] for each in json.loads(capsys.readouterr().out)["results"]] == ["6", "0.1"]
