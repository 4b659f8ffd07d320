"""The page in Chromium, offline, after being copied away from everything else."""

import shutil

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# Every label of a plot that leaves its picture, or runs into another label.
CROWDED_LABELS = """() => [...document.querySelectorAll("svg")].flatMap((svg) => {
  const frame = svg.getBoundingClientRect();
  const labels = [...svg.querySelectorAll("text")].map((t) => [t, t.getBoundingClientRect()]);
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;
  return labels.filter(([text, box]) =>
    box.left < frame.left - 2 || box.right > frame.right + 2
    || box.top < frame.top - 2 || box.bottom > frame.bottom + 2
    || labels.some(([other, its]) => other !== text && overlap(box, its))
  ).map(([text]) => `${svg.parentElement.ariaLabel}: ${text.textContent}`);
})"""
CLIPPED_TABLES = """() => [...document.querySelectorAll(".scroll, .wide th span")]
  .filter((box) => box.scrollWidth > box.clientWidth + 1
    || (box.tagName === "SPAN" && box.scrollHeight > box.clientHeight + 1))
  .map((box) => box.parentElement.firstElementChild.textContent)"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not on the PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        started = driver.chromium.launch(executable_path=program, args=FLAGS)
        yield started
        started.close()


@pytest.fixture
def page(browser, full_report, tmp_path):
    address = shutil.copy(full_report, tmp_path / "copy.html").as_uri()
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 900})
    tab, requests, complaints = context.new_page(), [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", complaints.append)
    tab.goto(address)
    yield tab
    context.close()
    assert requests == [address]
    assert complaints == []


def test_names_are_shown_and_never_run(page, awkward):
    assert page.evaluate("window.ran") is None
    assert page.locator("script").count() == 1
    assert page.locator("#traits option").all_text_contents() == awkward
    for labels in ("#answers td", "#models td", "#models svg text", "#loci svg text"):
        assert set(page.locator(labels).all_text_contents()) >= set(awkward)


def test_the_menu_and_the_links_show_one_trait(page):
    shown = page.locator("#traits article:visible > h2")
    page.select_option("#traits select", label="$x$")
    assert shown.all_text_contents() == ["$x$"]
    page.locator("#answers a", has_text="YPD:37C").click()
    assert shown.all_text_contents() == ["YPD:37C"]
    assert 0 < shown.bounding_box()["y"] < 300


def test_nothing_is_clipped_or_crowded(page):
    page.evaluate("""() => {
      for (const fold of document.querySelectorAll("details")) fold.open = true;
      for (const part of document.querySelectorAll(".away")) part.classList.remove("away");
    }""")
    assert page.locator("svg:visible").count() > 20
    assert page.evaluate(CROWDED_LABELS) == []
    assert page.evaluate(CLIPPED_TABLES) == []


def test_a_phone_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
