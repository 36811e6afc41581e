"""Builds the static site: `python -m tools.site FOLDER`.

What the page loads lies in assets/, under names that hold the hash of the content.
"""

import base64
import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from tools.benchmark import add_benchmark_worker
from tools.bundle import bundle
from tools.cache import digest
from tools.examples import Example, read_examples
from tools.gallery import add_picture, gallery
from tools.gpt2 import HUB_HOSTS, add_model
from tools.lessons import CEILINGS, read_lessons
from tools.licences import licence_text
from tools.paths import STATIC, WEB
from tools.python_bundle import add_python
from tools.sandbox import add_sandbox
from tools.selftest import selftest, version

SERVICE_WORKER = "service-worker"
GPT2_ASSETS = "assets/gpt2"
NOT_OFFLINE = ("gpt2.html", f"{GPT2_ASSETS}/")  # Few visitors of the playground go there.

CONTENT_SECURITY_POLICY = {
    "default-src": "'none'",
    "script-src": "'self' 'wasm-unsafe-eval'",
    "worker-src": "'self' blob:",
    "style-src": "'self' 'unsafe-inline'",  # CodeMirror writes its own style element
    "img-src": "'self' data:",
    "base-uri": "'none'",
    "form-action": "'none'",
}


# How the names of assets start that are stored for offline use only once a page has used them.
KEPT_ON_USE = ["lab", "sandbox", "python-editor", "pass-desk", "compare"]


class Interface(NamedTuple):
    """Tests and benchmarks put one of their own around the same worker."""

    template: Path = WEB / "templates/index.html"
    script: Path = WEB / "src/main.ts"
    styles: Path = STATIC / "styles/main.css"
    assets: str = "assets"
    connects_to: str = "'self'"


PLAYGROUND = Interface()
COURSE = Interface(
    WEB / "templates/course/learn.html",
    WEB / "src/course/main.ts",
    STATIC / "styles/course/main.css",
)
BENCHMARK = Interface(
    WEB / "templates/benchmark/benchmark.html",
    WEB / "src/benchmark/main.ts",
    STATIC / "styles/benchmark.css",
)
GALLERY = Interface(
    WEB / "templates/gallery/gallery.html",
    WEB / "src/gallery/main.ts",
    STATIC / "styles/gallery.css",
)
GPT2 = Interface(
    WEB / "templates/gpt2/gpt2.html",
    WEB / "src/gpt2/main.ts",
    STATIC / "styles/gpt2.css",
    assets=GPT2_ASSETS,
    connects_to=f"'self' {HUB_HOSTS}",
)
SELFTEST = Interface(
    WEB / "templates/selftest/selftest.html",
    WEB / "src/selftest/main.ts",
    STATIC / "styles/selftest.css",
)


def build_site(out: Path, interface: Interface = PLAYGROUND) -> None:
    if out.exists() and any(out.iterdir()) and not (out / "assets").is_dir():
        sys.exit(f"{out} holds something other than a built site; choose an empty folder.")
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(scratch)
        (assets := site / "assets").mkdir()
        for name, page in _render_pages(interface, assets).items():
            (site / name).write_text(page, encoding="utf-8")
        (site / "licences.txt").write_text(licence_text(), encoding="utf-8")
        _add_service_worker(site)
        _publish(site, out)


def _add_worker(assets: Path) -> dict[str, Any]:
    """Gives the constants that a page's script needs to start it."""
    constants = {
        "PYTHON_BUNDLE": add_python(assets),
        "SERVICE_WORKER_SCRIPT": f"../{SERVICE_WORKER}.js",
    }
    worker, *_ = bundle(WEB / "src/worker/worker.ts", assets, constants)
    return {**constants, "WORKER_SCRIPT": worker.name}


def _render_pages(front: Interface, assets: Path) -> dict[str, str]:
    constants = _add_worker(assets)
    sandbox, frame_script = add_sandbox(assets, constants["PYTHON_BUNDLE"])
    constants |= sandbox
    icons = {path.name: _url(_add_hashed(path, assets)) for path in STATIC.glob("icons/*")}

    def render(interface: Interface, **content: object) -> str:
        folder = assets.parent / interface.assets
        script, *chunks = bundle(interface.script, folder, constants)
        styles, *_ = bundle(interface.styles, folder)
        policy = CONTENT_SECURITY_POLICY | {"connect-src": interface.connects_to}
        policy["script-src"] += f" {frame_script}"
        loader = jinja2.FileSystemLoader([interface.template.parent, WEB / "templates"])
        jinja = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
        return jinja.get_template(interface.template.name).render(
            script=_url(script, interface.assets),
            chunks=[_url(chunk, interface.assets) for chunk in chunks],
            styles=_url(styles, interface.assets),
            icons=icons,
            csp="; ".join(map(" ".join, policy.items())),
            **content,
        )

    drawn = read_examples() if front == PLAYGROUND else []
    pictures = {example.id: add_picture(example, assets) for example in drawn}
    examples = [
        {**_add_example(example, assets), "poster": pictures.get(example.id, {}).get("url")}
        for example in read_examples()
    ]
    pages = {
        "index.html": render(
            front,
            examples=[{k: v for k, v in e.items() if k != "source"} for e in examples],
            first_example=examples[0] if examples else None,
        )
    }
    if front == PLAYGROUND:
        worker = add_benchmark_worker(assets, constants)
        pages["benchmark.html"] = render(BENCHMARK, worker=_url(worker), version=version())
        pages["learn.html"] = render(COURSE, lessons=read_lessons(), ceilings=CEILINGS)
        pages["gallery.html"] = render(GALLERY, **gallery(drawn, pictures))
        pages["selftest.html"] = render(SELFTEST, **selftest())
        script, content = add_model(assets.parent / GPT2_ASSETS)
        constants |= script
        pages["gpt2.html"] = render(GPT2, **content)
    return pages


def _add_example(example: Example, assets: Path) -> dict[str, str]:
    return {
        "id": example.id,
        "title": example.title,
        "description": example.description,
        "group": example.group,
        "url": _url(_add_hashed(example.path, assets)),
        "source": example.source,
        "passes": example.passes,
    }


def _add_hashed(path: Path, assets: Path) -> Path:
    return shutil.copyfile(path, assets / f"{path.stem}-{digest(path)}{path.suffix}")


def _url(asset: Path, folder: str = "assets") -> str:
    return f"{folder}/{asset.name}"


def _add_service_worker(site: Path) -> None:
    def integrity(file: Path) -> str:
        return f"sha256-{base64.b64encode(hashlib.sha256(file.read_bytes()).digest()).decode()}"

    assets = sorted(path for path in (site / "assets").rglob("*") if path.is_file())
    files = {asset.relative_to(site).as_posix(): integrity(asset) for asset in assets}
    files |= {page.name: integrity(page) for page in sorted(site.glob("*.*"))}
    files = {name: hashed for name, hashed in files.items() if not name.startswith(NOT_OFFLINE)}
    files["./"] = files.pop("index.html")
    described = {"version": digest(*files, *files.values()), "files": files}
    constants = {"SITE": {**described, "keptOnUse": KEPT_ON_USE}}
    bundle(WEB / "src/service-worker/service-worker.ts", site, constants, classic=SERVICE_WORKER)


def _publish(site: Path, out: Path) -> None:
    shutil.rmtree(out / "assets", ignore_errors=True)
    shutil.copytree(site / "assets", out / "assets")
    for file in site.glob("*.*"):
        shutil.copyfile(file, out / file.name)


if __name__ == "__main__":
    try:
        build_site(Path(sys.argv[1]))
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)  # the program has said why
    print(f"Built {sys.argv[1]}")
