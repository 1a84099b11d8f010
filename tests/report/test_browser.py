"""The page in headless Chromium, opened as a local file."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from auditor.report.html import to_html

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
HOSTILE = "</svg><script>alert(1)</script>{{7*7}} $x^2$ \"' \x1b[31m"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET.split())


@pytest.fixture
def visit(browser, tmp_path):
    """Opens an audit's page. The test fails if the page logs, throws, raises a dialog or makes a request."""
    path, complaints, pages = tmp_path / "report.html", [], []

    def open_page(audit, width=1280, **options):
        path.write_text(to_html(audit), encoding="utf-8")
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}, **options))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not complaints


def listed(page):
    return [int(number) for number in page.locator("#list .number:visible").all_inner_texts()]


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")


def test_sorting_and_filtering(make, visit):
    page = visit(make.everything())
    assert listed(page) == [1, 2, 4, 3]
    assert page.locator("#list h3:visible").all_inner_texts() == ["job", "hours", "town"]
    page.get_by_label("Sort by").select_option("precision")
    assert not page.locator("#list h3:visible").count()
    page.get_by_role("searchbox").fill("HOURS")
    assert listed(page) == [4, 2]
    page.locator("select[name=group]").select_option("sex = Male")
    assert listed(page) == [2]
    page.locator("select[name=verdict]").select_option("narrow")
    assert listed(page) == []
    assert page.get_by_role("status").inner_text() == "Filtered: showing 0 of 5."


def test_an_infinite_strength_sorts_first(make, visit):
    found = [
        make.finding("job = nurse -> sex = Male"),
        make.finding("town = Ayr -> sex = Male", (200, 0, 400, 400)),
        make.finding("hours > 9 -> sex = Male", (150, 1, 450, 399)),
    ]
    page = visit(make.record(*found))
    page.get_by_label("Sort by").select_option("strength")
    assert listed(page) == [2, 3, 1]


def test_the_keyboard_opens_evidence(make, visit):
    page = visit(make.everything())
    page.get_by_role("button", name="Open all").focus()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    assert not page.locator("#finding-1 .matrix").is_visible()
    for key in ("Shift+Tab", "Space"):
        page.keyboard.press(key)
    assert page.locator("#list .matrix:visible").count() == 4


def test_the_page_reads_without_javascript(make, visit):
    page = visit(make.everything(), java_script_enabled=False)
    assert listed(page) == [1, 2, 4, 3]
    assert not page.locator("#controls").is_visible()
    assert not page.locator("#finding-5").is_visible()
    page.get_by_text("Unconfirmed findings").click()
    assert page.locator("#finding-5").is_visible()


@pytest.mark.parametrize("width", [390, 1280])
def test_no_accessibility_violation_and_no_sideways_scroll(make, visit, width):
    page = visit(make.everything("v" * 150, "c" * 90, "G" * 70), width)
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert [violation["id"] for violation in Axe().run(page).response["violations"]] == []


def test_hostile_names_stay_text(make, visit):
    page = visit(make.everything(HOSTILE, "</svg>$x^2${{7*7}}", HOSTILE))
    assert HOSTILE.replace("\x1b", r"\x1b") in page.locator("#finding-1 .claim").inner_text()
    assert "</svg>$x^2${{7*7}}" in page.locator(".grid th").all_text_contents()
    assert page.locator("script").count() == 1


def test_the_gauge_draws_the_figures_that_the_text_states(make, visit):
    audit = make.everything()
    drawn = visit(audit).evaluate(
        """() => {
            const gauge = document.querySelector("#finding-3 .gauge");
            const at = (node, part, side = "left") =>
                parseFloat(getComputedStyle(node, part)[side]) / gauge.clientWidth;
            const low = at(gauge, "::before"), band = at(gauge, "::before", "width");
            return [at(gauge, "::after"), at(gauge.firstChild), low, low + band];
        }"""
    )
    assert drawn == pytest.approx([0.4, 150 / 165, *audit.findings[2].precision_interval], abs=0.005)


def test_paper_has_the_folds_open_and_the_sign_off(make, visit):
    page = visit(make.everything(), java_script_enabled=False)
    page.emulate_media(media="print")
    assert page.locator("#finding-5").evaluate("node => node.checkVisibility()")
    assert page.get_by_text("Reviewed by").is_visible()
    assert not page.locator("nav").is_visible()
