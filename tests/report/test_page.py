import shutil

import pytest

from tests.report.results import HOSTILE

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
REAL = ".board[data-kind=real]"


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page()
        browser.close()


@pytest.fixture
def page(tab, showcase):
    """The page at desktop width. An error, an alert or a request for anything else fails the test."""
    faults, address = [], showcase["html"].as_uri()
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("dialog", lambda alert: (faults.append(alert.message), alert.dismiss()))
    tab.on("request", lambda request: request.url == address or faults.append(request.url))
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto(address)
    yield tab
    assert faults == []


def models(page, board=REAL):
    return page.locator(f"{board} .ranking tr:visible td button").all_inner_texts()


def test_columns_sort_by_value_with_blanks_last(page):
    assert models(page) == ["c3d", "c3d", "snn", "majority"]
    page.click(f"{REAL} th button:text-is('Parameters')")
    assert models(page) == ["majority", "snn", "c3d", "c3d"]
    page.click(f"{REAL} th button:text-is('Dense MACs')", click_count=2)
    assert models(page) == ["c3d", "c3d", "snn", "majority"]


def test_filters_narrow_tables_and_plots(page):
    page.fill("[name=text]", "C3D lr=0.01")
    assert (models(page, ".board"), page.locator(f"{REAL} .intervals .mark").count()) == (["c3d"], 1)
    page.select_option("[name=kind]", "synthetic")
    assert page.is_visible("#nothing")
    page.fill("[name=text]", "")
    page.select_option("[name=dataset]", HOSTILE[0])
    assert models(page, ".board") == list(HOSTILE)


def test_plots_place_rows_by_score_and_cost(page):
    def places(selector, axis):
        return page.eval_on_selector_all(
            f"{REAL} {selector}", f"all => all.map(e => +e.getAttribute('{axis}'))"
        )

    best, second, _, last = places(".intervals circle", "cx")
    assert (best - second) / (best - last) == pytest.approx((80.5 - 74) / (80.5 - 18))
    c3d, same, snn, majority = places(".costs circle", "cx")
    assert c3d == same > snn > majority
    page.select_option(f"{REAL} .costs select", label="Accumulates")
    assert len(places(".costs circle", "cx")) == 1


def test_a_row_opens_its_runs_commands_and_confusion_matrices(page):
    page.click(f"{REAL} td button")
    assert [command[-8:] for command in page.locator("#runs pre").all_inner_texts()] == [
        "--seed 0",
        "--seed 1",
    ]
    counts = [int(text or 0) for text in page.locator(".confusion").first.locator("td").all_inner_texts()]
    assert (sum(counts), sum(counts[::8])) == (126, 78)


def test_users_text_stays_text(page):
    page.click(".board[data-kind=synthetic] td button")
    assert page.inner_text("#runs pre") == HOSTILE[0]
    assert page.locator(".confusion tbody th").all_inner_texts() == list(HOSTILE)
    assert page.locator("script").count() == 2


def test_a_phone_scrolls_only_the_tables_sideways(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
