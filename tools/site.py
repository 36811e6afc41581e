"""Builds the static site: `python -m tools.site FOLDER`.

Everything but index.html and the service worker lies in assets/ under a name that holds its hash.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import jinja2

from tools.bundle import bundle
from tools.cache import digest
from tools.paths import STATIC, WEB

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


def build_site(out: Path, entry: Path = WEB / "src/main.ts", templates: Path = WEB / "templates"):
    if out.exists() and any(out.iterdir()) and not (out / "assets").is_dir():
        sys.exit(f"{out} holds something other than a built site; choose an empty folder.")
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(scratch)
        (assets := site / "assets").mkdir()
        script, *chunks = bundle(
            entry,
            assets,
            {"WORKER_SCRIPT": "worker.js", "SERVICE_WORKER_SCRIPT": f"../{SERVICE_WORKER}.js"},
        )
        examples = [_example(path, assets) for path in sorted(STATIC.glob("examples/*.mlir"))]
        loader = jinja2.FileSystemLoader(templates)
        jinja = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
        page = jinja.get_template("index.html").render(
            script=_url(script),
            chunks=[_url(chunk) for chunk in chunks],
            styles=_url(bundle(STATIC / "styles/main.css", assets)[0]),
            icons={path.name: _url(_copy_hashed(path, assets)) for path in STATIC.glob("icons/*")},
            csp=CONTENT_SECURITY_POLICY,
            examples=[{k: v for k, v in e.items() if k != "source"} for e in examples],
            first_example=examples[0] if examples else None,
        )
        (site / "index.html").write_text(page, encoding="utf-8")
        shutil.rmtree(out / "assets", ignore_errors=True)
        shutil.copytree(site, out, dirs_exist_ok=True)


def _url(asset: Path) -> str:
    return f"assets/{asset.name}"


def _copy_hashed(path: Path, assets: Path) -> Path:
    return shutil.copyfile(path, assets / f"{path.stem}-{digest(path)}{path.suffix}")


def _example(path: Path, assets: Path) -> dict[str, str]:
    source = path.read_text(encoding="utf-8")
    if not (heading := re.match(r"// (.+)\n// (.+)\n", source)):
        sys.exit(f"{path} must start with a `// Title` line and a `// description` line.")
    return {
        "id": re.sub(r"^\d+-", "", path.stem),
        "title": heading[1],
        "description": heading[2],
        "url": _url(_copy_hashed(path, assets)),
        "source": source,
    }


if __name__ == "__main__":
    try:
        build_site(Path(sys.argv[1]))
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)  # the program has said why
    print(f"Built {sys.argv[1]}")
