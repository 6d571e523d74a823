"""The rendered book in a real browser, narrow and wide. Run `make book`, then `pytest -m browser`."""

import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urlsplit

import pytest
import yaml

from tests.browsing import DESKTOP, PHONE, launched

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parent.parent
SITE = ROOT / "_book"
BOOK = yaml.safe_load((ROOT / "_quarto.yml").read_text())["book"]
PAGES = [name.replace(".qmd", ".html") for name in BOOK["chapters"] + BOOK["appendices"]]
# Whether any of these elements has to be scrolled sideways, within itself or within a box around it.
IS_CUT_OFF = """elements => elements.some(element => {
    for (let box = element; box.tagName != "MAIN"; box = box.parentElement)
        if (box.clientWidth && box.scrollWidth > box.clientWidth + 1) return true;
    return false;
})"""
# Selectors of what must not be on a page.
FAULTS = {
    "raw warning": ".cell-output-stderr, .cell-output-error",
    "unresolved reference": ".quarto-unresolved-ref, .citation strong",
    "image without alt text": "main img:not([alt]), main img[alt='']",
    "formula left as TeX": "span.math",
}


@pytest.fixture(scope="module")
def address():
    assert SITE.is_dir(), "run `make book` first"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=SITE)) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with launched() as browser:
        yield browser


def faults_of(browser, address, name, width):
    faults = []

    def keep_inside(route):
        if route.request.url.startswith(address):
            route.continue_()
        else:
            faults.append(f"outside request: {route.request.url}")
            route.abort()

    with browser.new_page(viewport={"width": width, "height": 800}) as page:
        page.route("**/*", keep_inside)
        page.on("pageerror", lambda error: faults.append(f"error: {error}"))
        page.on("console", lambda line: line.type == "error" and faults.append(f"error: {line.text}"))
        page.goto(address + name, wait_until="networkidle")
        faults += [fault for fault, selector in FAULTS.items() if page.locator(selector).count()]
        unresolved = re.findall(r"\?@[\w-]+|@(?:fig|tbl|sec|eq)-[\w-]+|\{python\}", page.inner_text("main"))
        faults += [f"unresolved reference: {text}" for text in unresolved]
        prose = " ".join(page.locator("main p, main li").all_inner_texts())
        faults += [f"raw Python: {text}" for text in re.findall(r"np\.(?:int|float)64\(", prose)]
        page.eval_on_selector_all("details", "folds => folds.forEach(fold => fold.open = true)")
        if page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth"):
            faults.append("wider than the window")
        if page.eval_on_selector_all("main img", "images => images.some(image => image.width > innerWidth)"):
            faults.append("wider than the window: a figure")
        if page.eval_on_selector_all("main math[display=block]", IS_CUT_OFF):
            faults.append("cut off: a formula")
        if width == DESKTOP and page.eval_on_selector_all("main table", IS_CUT_OFF):  # on a phone they scroll
            faults.append("cut off: a table")
        links = page.eval_on_selector_all("main a[href]", "links => links.map(link => link.href)")
    return faults + [f"broken link: {link}" for link in links if link.startswith(address) and is_broken(link)]


def is_broken(link):
    parts = urlsplit(link)
    path = SITE / unquote(parts.path).lstrip("/")
    anchor = f'id="{unquote(parts.fragment)}"'.encode() if parts.fragment else b""
    return not path.is_file() or anchor not in path.read_bytes()


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
@pytest.mark.parametrize("name", PAGES)
def test_a_page_loads_offline_without_fault(browser, address, name, width):
    assert faults_of(browser, address, name, width) == []


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("simulation", "figcaption a.quarto-xref[href*='#tbl-']"),
        ("simulation", "td a.quarto-xref[href*='#fig-']"),
        ("opl", "figcaption a[role=doc-biblioref]"),
    ],
)
def test_a_reference_in_a_caption_or_table_has_a_whole_preview(browser, address, name, link):
    with browser.new_page(viewport={"width": DESKTOP, "height": 900}) as page:
        page.goto(f"{address}chapters/{name}.html", wait_until="networkidle")
        page.locator(link).first.hover()
        preview = page.locator(".tippy-box[data-state=visible]")
        preview.wait_for()
        seen = preview.evaluate(
            """box => new Promise(done => new IntersectionObserver(([entry]) =>
                done(entry.intersectionRect.toJSON())).observe(box))"""
        )
        assert seen["height"] >= 0.9 * min(preview.bounding_box()["height"], 300)
        assert seen["width"] > 200
        assert len(preview.inner_text()) > 30


@pytest.mark.parametrize("entry", ["ss.single_gene_cox", "ss.Validation", "plots.kaplan_meier"])
def test_a_search_for_a_name_lands_on_its_entry(browser, address, entry):
    with browser.new_page(viewport={"width": DESKTOP, "height": 900}) as page:
        page.goto(address + "index.html", wait_until="networkidle")
        page.locator("#quarto-search input").fill(entry)
        page.locator(".aa-Item a.search-result-link").first.click()
        page.wait_for_url("**/reference.html*")
        assert page.locator(":target > h2").inner_text() == entry


def test_each_kind_of_fault_is_noticed(browser, address):
    page = SITE / "faulty.html"
    page.write_text(
        f"""<main style="width: 900px"><img src="{address.replace("127.0.0.1", "localhost")}a.png">
        <a href="index.html#absent">?@fig-absent</a><pre class="cell-output-stderr">UserWarning</pre>
        <span class="math">$x$</span><table style="width: 2000px"><td>a</table>
        <math display="block" style="width: 9px; overflow: auto"><mtext>a long formula</mtext></math>
        <script>absent()</script></main>"""
    )
    try:
        kinds = {fault.split(":")[0] for fault in faults_of(browser, address, page.name, DESKTOP)}
    finally:
        page.unlink()
    assert kinds == {*FAULTS, "outside request", "error", "wider than the window", "cut off", "broken link"}
