"""The page in headless Chromium, opened as a local file."""

import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

import auditor
from auditor.report.html import to_html

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
HOSTILE = "</svg><script>alert(1)</script>{{7*7}} $x^2$ \"' \x1b[31m"
HEIGHT = 200
"""A low window is quick to paint."""
SCREENS = {
    "light": (1280, {}),
    "dark": (1280, {"color_scheme": "dark"}),
    "forced light": (1280, {"forced_colors": "active"}),
    "forced dark": (1280, {"forced_colors": "active", "color_scheme": "dark"}),
    "phone": (390, {}),
}
PAPER = (673, {"media": "print", "color_scheme": "dark"})
"""The width of A4 within its margins, printed from a dark screen."""
LOOKS = {**SCREENS, "paper": PAPER}
LAYOUTS = {name: LOOKS[name] for name in ("light", "forced dark", "phone", "paper")}
SEEN = "css => [...document.querySelectorAll(css)].filter(x => x.checkVisibility()).map(x => x.textContent)"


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
        pages.append(page := browser.new_page(viewport={"width": width, "height": HEIGHT}, **options))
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
    return [int(number) for number in page.evaluate(SEEN, "#list .number")]


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")


def switch(page, width, media):
    if page.viewport_size != (size := {"width": width, "height": HEIGHT}):
        page.set_viewport_size(size)
    page.emulate_media(**{"media": "screen", "color_scheme": "light", "forced_colors": "none", **media})


def in_each(page, looks=LAYOUTS):
    """One page takes each look in turn, which is far quicker than a page for each."""
    for name, look in looks.items():
        switch(page, *look)
        yield name
    switch(page, *SCREENS["light"])


def everywhere(page, selector):
    """The texts that can be seen there, which must be the same in every look."""
    seen = {look: page.evaluate(SEEN, selector) for look in in_each(page)}
    assert seen == dict.fromkeys(seen, seen["light"])
    return seen["light"]


def test_sorting_and_filtering(make, visit):
    page = visit(make.everything())
    assert listed(page) == [1, 2, 4, 3]
    assert page.locator("#list h3:visible").all_inner_texts() == ["job", "hours", "town"]
    page.get_by_label("Sort by").select_option("precision")
    # Finding 4 has one error, so the page gives it the bound of 90%. Its true place would betray the count.
    assert listed(page) == [1, 2, 3, 4]
    assert not page.locator("#list h3:visible").count()
    page.get_by_role("searchbox").fill("HOURS")
    assert listed(page) == [2, 4]
    page.locator("select[name=group]").select_option("sex = Male")
    assert listed(page) == [2]
    page.locator("select[name=verdict]").select_option("unconfirmed")
    assert listed(page) == []
    page.locator("select[name=group]").select_option("sex = Female")
    assert page.get_by_role("status").inner_text() == "Filtered: showing 0 of 5."


def test_an_infinite_strength_sorts_first(make, visit):
    found = [
        make.finding("job = nurse -> sex = Male"),
        make.finding("town = Ayr -> sex = Male", (200, 0, 400, 400)),
        make.finding("hours > 9 -> sex = Male", (590, 10, 10, 390)),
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


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1280, "light")])
def test_no_accessibility_violation_and_no_sideways_scroll(make, visit, width, scheme):
    page = visit(make.everything("v" * 150, "c" * 90, "G" * 70), width, color_scheme=scheme)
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


def test_nothing_describes_fewer_than_ten_rows(make, visit):
    alone = make.finding("hours = 987654 and town = Frobozz -> sex = Xyzzy", (1, 0, 0, 999), None)
    rate = {"value": 0.005, "interval": (0, 0.02)}
    three = {"group": "Male", "rows": 600, "selection_rate": rate, "impact_ratio": None}
    audit = make.record(
        make.finding("job = nurse -> sex = Male"),
        groups=[make.group("Male", 600), make.group("Xyzzy", 1, testable=False, nearest_miss=alone)],
        outcomes=[
            {
                "protected": "sex",
                "column": "fate",
                "positive": "Quux",
                "groups": [three],
                "selection_gap": None,
            }
        ],
    )
    page = visit(audit)
    unfold(page)
    assert not re.search("987,?654|Frobozz|Xyzzy|Quux", page.content())
    assert "sex = [rare group 1] under 10 people" in [
        " ".join(name.split()) for name in page.locator(".groups th").all_inner_texts()
    ]
    assert "outcomes of fate by sex are withheld" in everywhere(page, ".headline")[0]


CONTRAST = """() => {
    const light = (colour) => {
        const [r, g, b] = colour.match(/[\\d.]+/g).map((x) => ((x / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const paper = light(getComputedStyle(document.body).backgroundColor);
    const least = (css, property, ground = paper) => {
        const inks = [...document.querySelectorAll(css)].map((x) => light(getComputedStyle(x)[property]));
        return inks.length && Math.min(...inks.map((ink) => Math.max(ink / ground, ground / ink)));
    };
    const bar = getComputedStyle(document.querySelector(".meter i"));
    return {
        dark: paper < 0.2,
        text: Math.min(least("svg text", "fill"), least(".grid th, .legend, .headline", "color")),
        darkened: least("svg text", "fill", light("rgb(18, 18, 18)")),
        marks: Math.min(least(".mark, .axis", "stroke"), least(".fall .proxy", "backgroundColor")),
        bar: bar.backgroundImage !== "none",
    };
}"""


def test_charts_can_be_read_in_every_look(make, visit):
    page = visit(make.everything().model_copy(update={"model": make.model_audit()}))

    for look in in_each(page, LOOKS):
        seen = page.evaluate(CONTRAST)
        assert seen["dark"] == ("dark" in look), look
        assert seen["text"] >= 4.5 and seen["marks"] >= 3 and seen["bar"], (look, seen)
    # Automatic darkening turns a light page to that ground, and leaves the text in a chart as it is.
    assert page.evaluate(CONTRAST)["darkened"] >= 4


def test_automatic_darkening_leaves_the_dark_theme_alone(make, visit):
    page = visit(make.everything(), color_scheme="dark")
    before = page.locator(".gap").screenshot()
    page.context.new_cdp_session(page).send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    assert page.locator(".gap").screenshot() == before


def test_names_are_shown_whole(make, visit):
    column, group = "family_members_under_18", "American Indian, Aleut or Eskimo"
    page = visit(make.everything(name=column, member=group))
    assert {column, f"sex = {group}"} <= set(everywhere(page, ".grid th"))
    lines = """node => {
        const text = document.createRange();
        text.selectNodeContents(node);
        return text.getClientRects().length;
    }"""
    spills = "nodes => nodes.some(node => node.scrollWidth > node.clientWidth + 1)"
    for look in in_each(page):
        assert page.locator(".grid th", has_text=column).evaluate(lines) == 1, look
        assert not page.locator("html, .grid, .grid th, .groups th").evaluate_all(spills), look


def test_the_charts_number_several_marks_and_keep_the_largest_group(make, visit):
    sizes = {f"tiny {n}": 30 for n in range(14)} | {"large": 580}
    found = [
        make.finding(f"job = j{n} -> sex = {name}", (29 - n, 1 + 3 * n, 1 + n, 969 - 3 * n), "concentrated")
        for n, name in enumerate(list(sizes)[:-1])
    ]
    found.append(make.finding("hours > 9 -> sex = large", (150, 10, 430, 410)))
    page = visit(make.record(*found, groups=[make.group(*own) for own in sizes.items()]))
    assert "sex = large" in everywhere(page, ".grid thead th")


@pytest.fixture
def census(make):
    """1 and 2 are mirrors, so 2 is indented. Nothing is found for Asian or Other."""
    miss = make.finding("age > 30 -> race = Asian", (30, 200, 70, 700), None)
    groups = [make.group("Male", 600), make.group("Female", 400)]
    groups += [make.group("Asian", 100, "race", nearest_miss=miss), make.group("Other", 900, "race")]
    return make.record(
        make.finding("marital-status = Married -> sex = Male", (400, 60, 200, 340)),
        make.finding("marital-status = Widowed -> sex = Female", (200, 1, 200, 599)),
        make.finding("job = Exec-managerial -> sex = Male", (200, 10, 400, 390)),
        make.finding("age > 70 -> sex = Female", (100, 15, 300, 585)),
        groups=groups,
    )


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1280, "light")])
def test_search_takes_whole_words_and_clear_undoes_it(census, visit, width, scheme):
    page = visit(census, width, color_scheme=scheme)
    wanted = {"age": [4], "male": [1, 3], "marital status": [1, 2], "manag": [3], "female MARITAL": [2]}
    for typed, numbers in wanted.items():
        page.get_by_role("searchbox").fill(typed)
        assert listed(page) == numbers, typed
    page.get_by_role("button", name="Clear").click()
    assert listed(page) == [1, 2, 3, 4]
    assert page.get_by_role("searchbox").input_value() == ""


def test_the_filters_know_columns_and_groups_without_a_rule(census, visit):
    page = visit(census)
    page.locator("select[name=column]").select_option("marital-status")
    assert everywhere(page, "#list .number") == ["1", "2"]
    page.get_by_role("button", name="Clear").click()
    page.locator("select[name=group]").select_option("race = Other")
    assert listed(page) == []
    assert everywhere(page, ".empty") == ["race = Other: No rule was found for it."]


def test_an_indented_finding_is_sorted_and_filtered_by_itself(census, visit):
    page = visit(census)
    assert page.locator(".under #finding-2").count()
    page.get_by_label("Sort by").select_option("strength")
    assert everywhere(page, "#list .number") == ["2", "3", "4", "1"]
    assert not page.get_by_text("Its mirror").is_visible()
    for group, numbers in {"sex = Female": [2, 4], "sex = Male": [3, 1]}.items():
        page.locator("select[name=group]").select_option(group)
        assert listed(page) == numbers


def test_after_back_the_controls_say_what_is_shown(census, visit):
    page = visit(census)
    page.locator("select[name=group]").select_option("sex = Female")
    page.get_by_role("searchbox").fill("age")
    assert listed(page) == [4]
    page.goto("about:blank")
    page.go_back()
    state = page.locator("select[name=group]").input_value(), page.get_by_role("searchbox").input_value()
    assert (*state, listed(page)) in [("", "", [1, 2, 3, 4]), ("sex = Female", "age", [4])]


def test_open_all_opens_the_nearest_misses(census, visit):
    page = visit(census)
    page.get_by_role("button", name="Open all").click()
    assert len(everywhere(page, ".matrix caption")) == 5


def test_a_filtered_page_prints_what_it_leaves_out_and_cannot_be_signed(census, visit):
    page = visit(census)
    page.locator("select[name=column]").select_option("job")
    switch(page, *PAPER)
    warnings = page.locator(".filtered:visible").all_inner_texts()
    assert len(warnings) == 2
    assert all("filtered by column “job”. It leaves out 3 of 4 findings" in text for text in warnings)
    assert not page.get_by_text("Reviewed by").is_visible()
    switch(page, *SCREENS["light"])
    page.get_by_role("button", name="Clear").click()
    switch(page, *PAPER)
    assert not page.locator(".filtered:visible").count()
    assert page.get_by_text("Reviewed by").is_visible()


def test_weights_are_never_called_rows_and_folded_tables_keep_their_captions(make, visit):
    audit = make.everything()
    settings = make.record(settings={"weight": "w"}).settings
    columns = make.record(columns=[make.column(f"c{n}") for n in range(30)]).columns
    page = visit(audit.model_copy(update={"settings": settings, "columns": (*audit.columns, *columns)}))
    unfold(page)
    assert page.evaluate(SEEN, "#outcomes th:nth-child(2)") == ["Sum of weights"]
    assert set(page.evaluate(SEEN, ".matrix caption")) == {"Sums of weights in the whole table"}
    assert page.evaluate(SEEN, "#columns > .table th:nth-child(2)") == ["Rows"]
    assert everywhere(page, "#columns .fold caption") == ["How each column was read"]
    assert page.locator(".table table").count() == page.locator(".table caption:visible").count()


def test_the_first_screen_says_that_the_winner_is_least_even_and_explains_reweighting(make, visit):
    audit = make.everything()
    results = [
        own.model_copy(update={"dp_gap": own.dp_gap.model_copy(update={"mean": 0.9})})
        if own.method == "irm"
        else own
        for own in audit.training.results
    ]
    training = audit.training.model_copy(update={"results": tuple(results)})
    page = visit(audit.model_copy(update={"training": training}))
    headline, *answers = everywhere(page, ".headline, #answers dd p")
    assert "IRM has the best accuracy but the worst parity" in headline
    assert any("reweighted ERM weights the rows so that" in said for said in answers)


def test_no_table_is_cut_on_a_phone(make, visit):
    page = visit(make.everything(name="family_members_under_18"), 390)
    unfold(page)
    cut = "nodes => nodes.filter(node => node.scrollWidth > node.clientWidth).map(node => node.ariaLabel)"
    assert page.locator(".table").evaluate_all(cut) == []
    name = "node => getComputedStyle(node, '::before').content"
    assert page.locator("#outcomes td").nth(1).evaluate(name) == '"Rows"'


@pytest.mark.parametrize("letters", [10, 45, 120])
def test_the_printed_matrix_keeps_to_the_page(make, visit, letters):
    names = [f"g{n} {'Native Hawaiian or other ' * 5}"[:letters].strip() for n in range(10)]
    found = [make.finding(f'job = j{n} -> sex = "{name}"', (60, 20, 20, 900)) for n, name in enumerate(names)]
    groups, leakage = [make.group(name, 80) for name in names], [make.leak(name, 0.9) for name in names]
    page = visit(make.record(*found, groups=groups, leakage=leakage))
    switch(page, *PAPER)
    matrix, below = (page.locator(css).bounding_box() for css in (".grid table", "#overview .legend"))
    assert matrix["x"] + matrix["width"] <= PAPER[0]
    assert matrix["y"] + matrix["height"] <= below["y"]
    spills = "nodes => nodes.some(node => node.scrollWidth > node.clientWidth + 1)"
    assert not page.locator(".grid thead span").evaluate_all(spills)


def test_a_link_to_a_finding_opens_it(make, visit):
    page = visit(make.everything())
    address = page.url
    page.goto("about:blank")
    page.goto(f"{address}#finding-5")
    expect(page.locator("#finding-5 .matrix")).to_be_visible()
    expect(page.locator("#finding-5")).to_be_in_viewport()
    page.get_by_role("searchbox").fill("nurse")
    page.goto(f"{address}#finding-4")
    expect(page.locator("#finding-4 .matrix")).to_be_visible()


def test_search_finds_numbers_and_verdicts_and_a_fold_counts_what_it_shows(make, visit):
    weak = [
        make.finding(f"{name} = x -> sex = Male", (300, 80, 300, 320), "weak") for name in ("hours", "town")
    ]
    page = visit(make.record(make.finding("job = nurse -> sex = Male"), *weak))
    fold = page.locator("summary", has_text="Weak findings")
    for typed, numbers, count in [
        ("#3", ["3"], "1 of 2"),
        ("weak", ["2", "3"], "2"),
        ("", ["1", "2", "3"], "2"),
    ]:
        page.get_by_role("searchbox").fill(typed)
        assert (page.evaluate(SEEN, ".number"), fold.inner_text()) == (numbers, f"Weak findings ({count})")


@pytest.mark.parametrize(("key", "rows"), [("client_id", "clients"), ("ref", "rows")])
def test_a_linked_finding_says_what_its_rows_are(bank, visit, key, rows):
    related = {"related": {"card": bank["related"]["card"]}, "link": f"{key}=card.holder"}
    table = bank["table"].rename(columns={"id": key})
    page = visit(auditor.audit(table, "sex", leakage=False, engine="complete", **related))
    claim = page.locator(".claim").first.inner_text()
    assert re.match(rf"\d+ of the \d+ {rows} where .* of all {rows}\.", claim)
    assert page.evaluate(SEEN, ".matrix caption")[0] == f"{rows.capitalize()} in the whole table"


def test_the_sign_off_is_never_alone_on_a_page(make, visit):
    """Columns break as pages do, and tell where everything went."""
    page = visit(make.everything())
    switch(page, *PAPER)
    alone = """() => [...Array(30).keys()].filter((step) => {
        document.body.style.cssText = `columns: 1; column-fill: auto; height: ${800 + 10 * step}px`;
        const signing = document.getElementById("sign-off").getClientRects();
        return signing.length > 1 || signing[0].top < document.body.getBoundingClientRect().top + 40;
    })"""
    assert page.evaluate(alone) == []
