"""The commands in "From JAX and PyTorch" work, one after another."""

import re
import shlex

from kernelpad.cli import main
from tools.paths import ROOT


def test_its_commands_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    manual, names = (ROOT / "docs" / "frameworks.md").read_text(), {}
    blocks = re.findall(r"```(python|sh)\n(.*?)```", manual, re.DOTALL)
    assert [language for language, _ in blocks] == ["python", "sh", "python"]
    for language, code in blocks:
        if language == "python":
            exec(compile(code, "layer.py", "exec"), names)
        else:
            assert [main(shlex.split(line)[1:]) for line in code.splitlines()] == [0, 0]
    assert re.search(r"parallel.*layer\.py:5, in layer", capsys.readouterr().out)
