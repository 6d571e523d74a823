"""Reports in a real browser: on a phone, on a desktop and on paper. Run `pytest -m browser`."""

import base64
import re
import shutil
import subprocess

import pytest

import survsel as ss
from tests.browsing import DESKTOP, PHONE, launched
from tests.synthetic import cohort, tables

pytestmark = pytest.mark.browser
REPORTS = ["long signature", "second cohort", "response"]
SMALLEST_TEXT = 10  # pixels
# The elements that hide some of their content.
CLIPPED = """elements => elements.filter(box => box.scrollHeight > box.clientHeight + 1
    || box.scrollWidth > box.clientWidth + 1).map(box => box.innerText.slice(0, 60))"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    def long_names(seed):
        genes, clinical = tables(seed, n=150, p=120, age=0.4)
        return genes.add_prefix("ENSG000001"), clinical

    options = {"repeats": 1, "n_jobs": 1, "by": "stage"}
    first = ss.select(cohort(*long_names(0), covariates="age,stage"), "cox-ridge", **options)
    second = first.signature.read_cohort(*long_names(1), exclude="P1-000")
    results = (
        first,
        ss.evaluate(first.signature, second, times=[12, 24, 60], by="stage,age"),
        ss.select(cohort(*tables(), binary=True), **options),
    )
    folders = {name: tmp_path_factory.mktemp("report") for name in REPORTS}
    for result, folder in zip(results, folders.values(), strict=True):
        result.write(folder)
    return {name: (folder / "report.html").as_uri() for name, folder in folders.items()}


@pytest.fixture(scope="module")
def browser():
    with launched() as browser:
        yield browser


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
@pytest.mark.parametrize("name", REPORTS)
def test_a_report_needs_no_other_file_hides_nothing_and_has_legible_figures(browser, reports, name, width):
    with browser.new_page(viewport={"width": width, "height": 800}) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(reports[name])
        assert [url for url in requests if not url.startswith("data:")] == [reports[name]]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.eval_on_selector_all(".formula, .verdict", CLIPPED) == []
        if width == DESKTOP:  # on a phone, tables scroll
            assert page.eval_on_selector_all("table", CLIPPED) == []
            assert page.evaluate("document.querySelector('.verdict').getBoundingClientRect().top") < 200
        images = page.eval_on_selector_all(
            "img", "all => all.map(i => [i.src, i.width, i.naturalWidth, i.alt])"
        )
    assert len(images) >= 7
    for source, shown, natural, description in images:
        drawing = base64.b64decode(source.partition(",")[2]).decode()
        points = float(re.search(r'viewBox="0 0 ([\d.]+)', drawing)[1])
        smallest = min(map(float, re.findall(r"font(?:-size)?:[^;]*?([\d.]+)px", drawing)))
        assert natural > 0
        assert smallest * shown / points >= SMALLEST_TEXT, description


def test_a_long_formula_shows_a_line_for_every_term(browser, reports):
    with browser.new_page() as page:
        page.goto(reports["long signature"])
        first, *terms = page.inner_text(".formula").splitlines()
    assert first.startswith("risk = ")
    assert len(terms) == 120 + 3
    assert {term[0] for term in terms} == {"+", "\N{MINUS SIGN}"}


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.parametrize("name", REPORTS)
def test_no_printed_page_ends_with_a_heading(browser, reports, name, paper):
    with browser.new_page() as page:
        page.goto(reports[name])
        # The checklist's links have the headings' words too, so the headings are marked.
        page.eval_on_selector_all("h2, h3", "all => all.forEach(heading => heading.prepend('§'))")
        headings, printed = set(page.locator("h2, h3").all_inner_texts()), page.pdf(format=paper)
    text = subprocess.run(["pdftotext", "-layout", "-", "-"], input=printed, capture_output=True, check=True)
    pages = [sheet.strip().splitlines() for sheet in text.stdout.decode().split("\f") if sheet.strip()]
    assert headings <= {line.strip() for lines in pages for line in lines}
    assert not headings & {lines[-1].strip() for lines in pages}
