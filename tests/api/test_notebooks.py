"""What a notebook shows of a program and a profile, and `Program.link`."""

import base64
import json
import pickle
import zlib
from html.parser import HTMLParser

import nbformat
from nbclient import NotebookClient

import kernelpad
from kernelpad.executable.profile import KernelTime, Profile
from tests.compare.test_compare import PLUGIN, SCALE
from tools.paths import PYTHON_SOURCE, ROOT


class Shown(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def fields_of(link):
    packed = base64.urlsafe_b64decode(link.partition("#v1.")[2] + "==")
    return json.loads(zlib.decompress(packed, wbits=-15))


def test_the_shipped_notebook_runs_in_jupyter(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(PYTHON_SOURCE))
    for folder in (
        "IPYTHONDIR",
        "JUPYTER_DATA_DIR",
    ):  # Neither a user's settings nor their kernels.
        monkeypatch.setenv(folder, str(tmp_path))
    notebook = nbformat.read(ROOT / "notebooks/try-a-pass.ipynb", 4)
    NotebookClient(notebook, timeout=600, startup_timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    plain, rewritten, *profiles = (Shown(o.data["text/html"]) for o in outputs if "data" in o)
    for words in ("%square = math.powf", "parallel", "reduction", "@compute"):
        assert words in plain.text
    assert "passes written in Python" in rewritten.text
    assert [("table" in each.tags, "ms in kernels" in each.text) for each in profiles] == [
        (True, True)
    ] * 2
    linked = fields_of(outputs[-1].text.strip())["source"]
    assert "powf" not in linked
    assert kernelpad.compile(linked).wgsl.count("@compute")


def test_a_users_text_stays_text():
    markup = '</div><script>alert("x")</script><img src=x> &amp; $x$'
    shown = Shown(kernelpad.compile(f"// {markup}\n{SCALE}")._repr_html_())
    kernel = KernelTime(markup, (1,), 1, 1, 1.0, 4, 1, None, None)
    for each in (shown, Shown(Profile((kernel,), "wall", None)._repr_html_())):
        assert markup in each.text
        assert each.tags.isdisjoint({"script", "img"})


def test_a_long_text_is_cut_but_keeps_its_explanations():
    shown = Shown(kernelpad.compile("// Filler.\n" * 5000 + SCALE)._repr_html_())
    assert shown.text.count("Filler") == 1000
    assert "line 5003: parallel" in shown.text


def test_a_link_has_the_options_the_pipeline_and_the_plugin(tmp_path):
    (plugin := tmp_path / "plugin.py").write_text(PLUGIN, encoding="utf-8")
    program = kernelpad.compile(SCALE, float="strict", passes="cse,spoil", plugins=plugin)
    link = pickle.loads(pickle.dumps(program)).link("https://example.org/pad/")
    assert link.startswith("https://example.org/pad/#v1.")
    wanted = {"source": SCALE, "float": "strict", "f64": "exact"}
    assert fields_of(link) == wanted | {"passes": "cse,spoil", "python": PLUGIN}
    assert fields_of(kernelpad.compile(SCALE, float="strict").link()) == wanted
