"""Builds the static site: `python -m tools.site FOLDER`.

What the page loads lies in assets/, under names that hold the hash of the content.
"""

import base64
import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import jinja2

from tools.bundle import bundle
from tools.cache import digest
from tools.licences import licence_text
from tools.paths import STATIC, WEB
from tools.python_bundle import add_python

SERVICE_WORKER = "service-worker"

CONTENT_SECURITY_POLICY = "; ".join(
    [
        "default-src 'none'",
        "script-src 'self' 'wasm-unsafe-eval'",
        "worker-src 'self' blob:",
        "connect-src 'self'",
        "style-src 'self' 'unsafe-inline'",  # CodeMirror writes its own style element
        "img-src 'self' data:",
        "base-uri 'none'",
        "form-action 'none'",
    ]
)


class Interface(NamedTuple):
    """Tests and benchmarks put one of their own around the same worker."""

    template: Path = WEB / "templates/index.html"
    script: Path = WEB / "src/main.ts"
    styles: Path = STATIC / "styles/main.css"


PLAYGROUND = Interface()


def build_site(out: Path, interface: Interface = PLAYGROUND) -> None:
    if out.exists() and any(out.iterdir()) and not (out / "assets").is_dir():
        sys.exit(f"{out} holds something other than a built site; choose an empty folder.")
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(scratch)
        (assets := site / "assets").mkdir()
        page = _render_page(interface, assets)
        (site / "index.html").write_text(page, encoding="utf-8")
        _add_service_worker(site)
        (site / "licences.txt").write_text(licence_text(), encoding="utf-8")
        _publish(site, out)


def _add_scripts(entry: Path, assets: Path) -> list[Path]:
    constants = {
        "PYTHON_BUNDLE": add_python(assets),
        "SERVICE_WORKER_SCRIPT": f"../{SERVICE_WORKER}.js",
    }
    worker, *_ = bundle(WEB / "src/worker/worker.ts", assets, constants)
    return bundle(entry, assets, {**constants, "WORKER_SCRIPT": worker.name})


def _render_page(interface: Interface, assets: Path) -> str:
    script, *chunks = _add_scripts(interface.script, assets)
    examples = [_add_example(path, assets) for path in sorted(STATIC.glob("examples/*.mlir"))]
    loader = jinja2.FileSystemLoader(interface.template.parent)
    jinja = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    return jinja.get_template(interface.template.name).render(
        script=_url(script),
        chunks=[_url(chunk) for chunk in chunks],
        styles=_url(bundle(interface.styles, assets)[0]),
        icons={path.name: _url(_add_hashed(path, assets)) for path in STATIC.glob("icons/*")},
        csp=CONTENT_SECURITY_POLICY,
        examples=[{key: value for key, value in e.items() if key != "source"} for e in examples],
        first_example=examples[0] if examples else None,
    )


def _add_example(path: Path, assets: Path) -> dict[str, str]:
    source = path.read_text(encoding="utf-8")
    if not (heading := re.match(r"// (.+)\n// (.+)\n", source)):
        sys.exit(f"{path} must start with a `// Title` line and a `// description` line.")
    return {
        "id": re.sub(r"^\d+-", "", path.stem),
        "title": heading[1],
        "description": heading[2],
        "url": _url(_add_hashed(path, assets)),
        "source": source,
    }


def _add_hashed(path: Path, assets: Path) -> Path:
    return shutil.copyfile(path, assets / f"{path.stem}-{digest(path)}{path.suffix}")


def _url(asset: Path) -> str:
    return f"assets/{asset.name}"


def _add_service_worker(site: Path) -> None:
    def integrity(file: Path) -> str:
        return f"sha256-{base64.b64encode(hashlib.sha256(file.read_bytes()).digest()).decode()}"

    assets = sorted(path for path in (site / "assets").rglob("*") if path.is_file())
    files = {asset.relative_to(site).as_posix(): integrity(asset) for asset in assets}
    files["./"] = integrity(site / "index.html")
    constants = {"SITE": {"version": digest(*files, *files.values()), "files": files}}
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
