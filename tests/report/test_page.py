"""The report in a real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from absa_cli.main import main
from tests.support import lessons, write_jsonl

HOSTILE = "🌮 </script><script>window.ran = 1</script> The <img src=x onerror=window.ran=1> menu was confusing."
REVIEWS = {
    "The battery is great.": [(None, "battery", "great", "positive")],
    "Batteries died fast, but a bright screen.": [
        (None, "Batteries", "died", "negative"),
        (None, "screen", "bright", "positive"),
    ],
    "Broke in a week.": [(None, None, "Broke", "negative")],
    HOSTILE: [(None, "<img src=x onerror=window.ran=1> menu", "confusing", "negative")],
    "It came on Monday.": [],
}
ROWS = [row | {"shop": "<b>Leeds</b>" if i % 2 else "York"} for i, row in enumerate(lessons(source=REVIEWS))]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    """Also checks that the page fetches nothing and logs no error."""
    page, events, output = browser.new_page(offline=True), [], tmp_path / "report.html"
    page.on("request", lambda request: events.append(request.url))
    for event in ("console", "pageerror"):
        page.on(event, lambda message: events.append(str(message)))

    def report(rows, *options):
        assert main(["report", str(write_jsonl(tmp_path / "in.jsonl", rows)), "--output", str(output), *options]) == 0
        page.goto(output.as_uri())
        return page

    yield report
    page.close()
    assert events == [output.as_uri()]


def test_clicking_an_aspect_shows_its_reviews(open_report):
    page = open_report(ROWS)
    expect(page.locator("#praised .name")).to_have_text(["battery", "screen"])
    page.locator("#criticised").get_by_text("battery").click()
    expect(page.locator("#reviews p")).to_have_text([ROWS[1]["text"]])
    expect(page.locator("#reviews mark.negative:not(.aside)")).to_have_text(["Batteries", "died"])
    expect(page.locator("#reviews p")).to_be_in_viewport()
    page.get_by_label("Sentiment").select_option("")
    expect(page.locator("#reviews p")).to_have_count(2)
    page.locator("#overall button").click()
    expect(page.locator("#reviews p")).to_have_text(["Broke in a week."])


def test_search_and_sentiment_combine(open_report):
    page = open_report(ROWS)
    page.get_by_label("Search the reviews").fill("BATTER")
    expect(page.get_by_role("status")).to_have_text("2 reviews")
    page.get_by_label("Sentiment").select_option("negative")
    expect(page.locator("#reviews p")).to_have_text([ROWS[1]["text"]])


def test_markup_stays_text(open_report):
    page = open_report(ROWS, "--by", "shop", "--title", "<i>Shops</i>")
    page.locator("#criticised").get_by_text("onerror").click()
    expect(page.locator("#reviews p")).to_have_text([HOSTILE])
    expect(page.locator("#reviews mark.opinion")).to_have_text(["confusing"])
    expect(page.locator("h1")).to_have_text("<i>Shops</i>")
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 2]


def test_groups_are_compared(open_report):
    page = open_report(ROWS, "--by", "shop")
    expect(page.locator("#comparison tbody tr")).to_have_text(
        ["York 3 50% 100% of 1", "<b>Leeds</b> 2 33% 0% of 1 0% of 1 100% of 1"]
    )
    page.locator("#comparison").get_by_text("Leeds").click()
    expect(page.locator("#reviews p")).to_have_text([ROWS[1]["text"], HOSTILE])


def test_it_fits_a_phone(open_report):
    page = open_report([*ROWS, *lessons(source={"a" * 300: [(None, "a" * 200, "a" * 99, "positive")]})], "--by", "shop")
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator("summary").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_sample_says_so_and_the_counts_cover_all(open_report):
    page = open_report([*ROWS[:1] * 30_000, *ROWS[1:]])
    expect(page.locator("#sample")).to_contain_text("10,000 of the 30,004 reviews")
    expect(page.locator("#praised .count").first).to_have_text("30,000 positive of 30,001")
    page.get_by_text("Show more").click()
    expect(page.locator("#reviews li")).to_have_count(50)
    page.locator("#praised").get_by_text("screen").click()
    expect(page.get_by_role("status")).to_have_text("1 review in the sample")


def test_reviews_without_any_opinion(open_report):
    page = open_report(ROWS[-1:], "--by", "shop")
    expect(page.locator("header")).to_contain_text("1 review, 0 with an opinion")
    expect(page.locator("#reviews p")).to_have_text(["It came on Monday."])
