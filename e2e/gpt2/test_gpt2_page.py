"""gpt2.html with a tiny random model: the same MLIR at small sizes, and a tokenizer of bytes."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import Page, expect
from safetensors.numpy import save_file

from bench.gpt2 import reference
from bench.gpt2.reference import TINY
from e2e.gpt2.visitor import Visitor
from e2e.harness.hosting import CuttingServer, serving
from e2e.harness.pages import watched_page
from e2e.ui.test_access import AXE, PHONE
from kernelpad.link import make_link
from tools.gpt2 import MODEL, exported

HUB = "https://huggingface.co/openai-community/gpt2/resolve/main/"
WEIGHTS = reference.random_checkpoint(TINY)
# Byte-level BPE spells each byte as a printable letter.
PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
UNPRINTABLE = [byte for byte in range(256) if byte not in PRINTABLE]
LETTERS = [chr(b if b in PRINTABLE else 256 + UNPRINTABLE.index(b)) for b in range(256)]
MERGES = ["z z", "z y", "z x", "z w"]
END_OF_TEXT = TINY.words - 1


def tokenizer(merges: list[str]) -> str:
    words = [*LETTERS, *(merge.replace(" ", "") for merge in merges), "<|endoftext|>"]
    numbers = {word: n for n, word in enumerate(words)}
    level = {"type": "ByteLevel", "add_prefix_space": False}
    return json.dumps(
        {
            "added_tokens": [{"id": len(words) - 1, "content": words[-1], "special": True}],
            "normalizer": None,
            **dict.fromkeys(("pre_tokenizer", "post_processor", "decoder"), level),
            "model": {"type": "BPE", "vocab": numbers, "merges": merges},
        }
    )


def files_in(folder: Path, weights=WEIGHTS, merges=MERGES) -> list[Path]:
    folder.mkdir(exist_ok=True)
    save_file(weights, folder / "model.safetensors")
    (folder / "tokenizer.json").write_text(tokenizer(merges))
    return [folder / "model.safetensors", folder / "tokenizer.json"]


def reciting(tokens: list[int]) -> dict:
    """A model whose nth position gives the nth of these, whatever the text."""
    weights = {name: np.zeros_like(array) for name, array in WEIGHTS.items()}
    weights["ln_f.weight"] += 1
    for axis, token in enumerate(dict.fromkeys(tokens)):
        weights["wte.weight"][token, axis] = 1
    weights["wpe.weight"][: len(tokens)] = 10 * weights["wte.weight"][tokens]
    return weights


def with_tiny_model(page: Page, site_url: str, audience="SOFTWARE") -> Visitor:
    module = exported(reference.source(TINY), [audience]) / "model.js"
    page.route("**/assets/gpt2/model-*.js", lambda route: route.fulfill(path=module))
    return Visitor(page, site_url)


@pytest.fixture(scope="module")
def files(tmp_path_factory) -> list[Path]:
    return files_in(tmp_path_factory.mktemp("model"))


@pytest.fixture
def visitor(page, site_url) -> Visitor:
    return with_tiny_model(page, site_url)


@pytest.fixture(scope="module")
def regular(browser, site_url):
    """Shares one page, and the browser's compiled shaders, among the tests that write."""
    problems = []
    with watched_page(browser, problems) as page:
        (visitor := with_tiny_model(page, site_url)).open()
        yield visitor
    assert not problems


def test_greedy_text_and_logits_are_numpys_up_to_the_limit(regular: Visitor, tmp_path):
    as_transformers_saves = {f"transformer.{name}": array for name, array in WEIGHTS.items()}
    as_transformers_saves["transformer.h.0.attn.bias"] = np.ones((1, 1, 3, 3), np.uint8)
    as_transformers_saves["lm_head.weight"] = WEIGHTS["wte.weight"]
    regular.pick(*files_in(tmp_path, as_transformers_saves))
    # The second leaves part of the first in the cache.
    for prompt in ("More than one block", "é"):
        tokens = [*prompt.encode()]
        for _ in range(3):
            expected = reference.logits(WEIGHTS, tokens)[-1]
            tokens.append(int(expected.argmax()))
        assert max(tokens[-3:]) < 256
        written = regular.generate(prompt, 3)
        assert written == bytes(tokens[-3:]).decode(errors="replace").removesuffix("\ufffd")
        np.testing.assert_allclose(regular.logits(TINY.words), expected, atol=1e-3)
    expect(regular.writing).to_contain_text(re.compile(r"3 tokens · [\d.]+ tokens a second"))

    regular.generate("", 1, "ended its text")  # As this model happens to do at once.
    expected = reference.logits(WEIGHTS, [END_OF_TEXT])[-1]
    np.testing.assert_allclose(regular.logits(TINY.words), expected, atol=1e-3)

    last = regular.generate("!" * TINY.context, 5, "has reached GPT-2's limit of 32 tokens")
    expected = reference.logits(WEIGHTS, [ord("!")] * TINY.context)[-1]
    np.testing.assert_allclose(regular.logits(TINY.words), expected, atol=1e-3)
    regular.start("!" * (TINY.context + 1), 1)
    message = "The prompt has 33 tokens, and GPT-2's limit is 32 tokens. Shorten it."
    expect(regular.writing.get_by_role("alert")).to_have_text(message)
    assert regular.log.text_content() == last


@pytest.mark.thorough
def test_the_kernels_that_a_laptop_gets_agree_too(page, site_url, files):
    """They are slow on a software adapter, so this takes just one block and one token."""
    (visitor := with_tiny_model(page, site_url, "ANY")).open()
    visitor.pick(*files)
    visitor.generate(prompt := "Tiles and trees", 1)
    expected = reference.logits(WEIGHTS, [*prompt.encode()])[-1]
    np.testing.assert_allclose(visitor.logits(TINY.words), expected, atol=1e-3)


def test_temperature_varies_the_text_and_stop_ends_it(regular: Visitor, tmp_path):
    undecided = reciting([ord("a")])
    undecided["ln_f.bias"][-1] = 100  # All letters tie, and nothing else comes close.
    undecided["wte.weight"][ord("a") : ord("z"), -1] = 1
    undecided["wte.weight"][ord("a"), 0] = 0
    regular.pick(*files_in(tmp_path, undecided))
    assert regular.generate("?", 4) == "aaaa"
    regular.page.get_by_role("slider", name="Temperature").fill("1")
    regular.log.evaluate("""(log) => new MutationObserver((_, observer) => {
      if (log.textContent.length < 8) return;
      document.getElementById("stop").click();
      observer.disconnect();
    }).observe(log, { childList: true })""")
    written = regular.generate("?", 30, "Stopped.")
    assert re.fullmatch("[a-y]{8,9}", written) and len(set(written)) > 1
    regular.page.get_by_role("slider", name="Temperature").fill("0")


def test_text_stays_text_and_characters_come_whole(regular: Visitor, tmp_path):
    text = "<b>é😀 ."
    regular.pick(*files_in(tmp_path, reciting([*text.encode(), END_OF_TEXT])))
    assert regular.generate("?", 40, "ended its text") == text
    assert regular.log.evaluate("log => [...log.childNodes].every((node) => node.nodeType === 3)")


def test_wrong_files_are_named_and_cost_no_good_ones(visitor: Visitor, files, tmp_path):
    visitor.open()
    visitor.pick(files[1])
    visitor.expect_weights("Now pick model.safetensors")
    visitor.pick(files[0])
    visitor.expect_weights("Ready, and kept")

    embedding = WEIGHTS["wte.weight"]
    for number, (weights, merges, message) in enumerate(
        [
            ({"wte.weight": embedding}, MERGES, "it lacks wpe.weight"),
            (WEIGHTS | {"h.12.ln_1.bias": embedding}, MERGES, "it holds h.12.ln_1.bias"),
            (WEIGHTS | {"wte.weight": embedding[1:]}, MERGES, "is 260\u00d748 and not 261\u00d748"),
            (WEIGHTS | {"wte.weight": embedding.astype(np.float16)}, MERGES, "is F16 and not F32"),
            (WEIGHTS, [], "tokenizer.json is not a file of GPT-2 (124M): it has 257 tokens"),
        ]
    ):
        visitor.pick(*files_in(tmp_path / str(number), weights, merges))
        visitor.expect_refusal(message)
    whole, words = (file.read_bytes() for file in files)
    for name, content, message in [
        ("notes.txt", b"", "notes.txt is not model.safetensors or tokenizer.json"),
        ("a.safetensors", b"<!doctype html>", "it is not in the safetensors format"),
        ("b.json", words[:-9], "b.json is not a file of GPT-2 (124M): it is not a whole tokenizer"),
        ("b.json", words.replace(b"BPE", b"WordPiece"), "it does not encode by pairs"),
        ("c.safetensors", whole[:-4], "c.safetensors is cut short"),
    ]:
        (file := tmp_path / name).write_bytes(content)
        visitor.pick(file, *(f for f in files if name != "notes.txt" and f.suffix != file.suffix))
        visitor.expect_refusal(message)
    visitor.expect_weights("Ready, and kept")
    visitor.open()
    visitor.expect_weights("Ready, and kept")


def test_a_download_waits_for_the_press_and_is_kept_only_whole(visitor: Visitor, files, problems):
    page = visitor.page
    with serving(files[0].parent, CuttingServer) as hub:
        # A route answers in one piece, so a server of ours makes the real cut.
        page.add_init_script(f"""
          const hub = {json.dumps(HUB)}, ask = fetch;
          globalThis.fetch = (url, options) => ask(url.replace(hub, "/hub/"), options);""")
        page.route("**/hub/*", lambda r: r.continue_(url=hub.url + r.request.url.split("/")[-1]))
        asked = []
        page.on("request", lambda request: "/hub/" in request.url and asked.append(request.url))
        visitor.open()
        visitor.expect_weights("Not loaded")
        assert asked == []
        for hub.cut in (file.name for file in files):
            visitor.press("Download 549 MB")
            visitor.expect_refusal(f"{hub.cut} is cut short. Download it again")
        assert all("ERR_CONTENT_LENGTH_MISMATCH" in problem for problem in problems)
        problems.clear()
        visitor.open()
        visitor.expect_weights("Not loaded")

        hub.cut = None
        visitor.press("Download")
        visitor.expect_weights("Ready, and kept")
    visitor.open()
    visitor.expect_weights("Ready, and kept")
    visitor.press("Remove")
    visitor.expect_weights("Not loaded")
    stored = "navigator.storage.getDirectory().then((root) => Array.fromAsync(root.keys()))"
    assert page.evaluate(stored) == []


def test_only_this_page_may_ask_the_hub_and_a_full_disk_does_not_stop_it(
    visitor: Visitor, site: Path, files, problems
):
    assert [p.name for p in site.glob("*.html") if "hf.co" in p.read_text("utf-8")] == ["gpt2.html"]
    page, answers = visitor.page, {HUB + file.name: file for file in files}
    allowed = {"Access-Control-Allow-Origin": "*"}
    page.route(f"{HUB}*", lambda route: route.fulfill(status=503, headers=allowed))
    visitor.open()
    visitor.press("Download")
    visitor.expect_refusal("huggingface.co answered 503 for tokenizer.json")

    page.route(f"{HUB}*", lambda r: r.fulfill(path=answers[r.request.url], headers=allowed))
    quota = {"origin": page.evaluate("origin"), "quotaSize": 100_000}
    page.context.new_cdp_session(page).send("Storage.overrideQuotaForOrigin", quota)
    visitor.press("Download")
    visitor.expect_weights("Ready. This browser has no room")
    expect(page.get_by_role("button", name="Generate")).to_be_enabled()
    assert all(problem.startswith(f"asks {HUB}") or "503" in problem for problem in problems)
    problems.clear()


def test_without_webgpu_it_says_so_and_downloads_nothing(
    new_page, browser_without_webgpu, site_url
):
    visitor = with_tiny_model(new_page(browser_without_webgpu), site_url)
    visitor.open()
    visitor.press("Download")
    visitor.expect_refusal("WebGPU")


def test_it_is_linked_accessible_and_not_in_the_offline_copy(page: Page, site: Path, site_url):
    assert not re.search(r"gpt2(/|\.html)", (site / "service-worker.js").read_text("utf-8"))
    page.set_viewport_size(PHONE)
    page.goto(f"{site_url}gallery.html")
    page.get_by_role("link", name="GPT-2", exact=True).first.click()
    link = page.get_by_role("link", name="MLIR in the playground").get_attribute("href")
    assert link == make_link(MODEL.read_text("utf-8"), "./")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.evaluate(AXE.read_text(encoding="utf-8"))
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("html")).to_have_attribute("data-theme", scheme)
        assert page.evaluate("axe.run().then((found) => found.violations.map((v) => v.id))") == []
