"""The page in Chromium."""

import shutil

import pytest

from tests.support.pages import named, render
from tests.support.pairs import graded, sum_items, sums_run, sums_task
from tests.support.runs import average, build_run, choice_item, claim, item, task

MARKUP = '</script><img src=x onerror="document.title=1"><b id=injected>x</b><!-- {{ 7*7 }} `<i id=injected>`'


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def show(chromium, tmp_path):
    """Opens a page offline. It must raise no error and ask for nothing but itself."""
    context, problems = chromium.new_context(offline=True), []
    page = context.new_page()
    page.on("pageerror", problems.append)
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.url.endswith("/page.html") or problems.append(request.url))

    def open_page(html):
        (tmp_path / "page.html").write_bytes(html.encode(errors="replace"))
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield open_page
    context.close()
    assert problems == []


@pytest.fixture(scope="module")
def two_parsers():
    items = sum_items(["#### 0", "😀 It is 2", "#### 4\nCheck: 7", "#### 99", "Let me think"])
    items[4].replies[0].finish_reason = "length"
    return render(*(named(parser, sums_run(items=items, parser=parser)) for parser in ("strict", "flexible")))


def listed(page):
    return [int(name.partition("#")[2]) for name in page.locator(".item > summary > code").all_inner_texts()]


def test_filters_search_and_highlights(show, two_parsers):
    page = show(two_parsers)
    assert page.locator("section").evaluate_all("all => all.map(each => each.id)")[:3] == [
        "verdict",
        "findings",
        "comparison",
    ]
    expected = {"Wrong": [1, 2, 3, 4], "Unparsed": [1, 4], "Truncated": [4], "Flipped": [1, 2], "disagree": [1, 2]}
    for name, ids in expected.items():
        page.get_by_label(name).check()
        assert listed(page) == ids, name
        page.get_by_label(name).uncheck()
    page.fill("#search", "IT IS 2")
    page.click(".item > summary")
    assert page.inner_text("mark") == "2"
    page.fill("#search", "2 plus 2")
    page.click(".item > summary")
    page.wait_for_selector("mark")
    marks = page.locator("mark").evaluate_all("all => all.map(mark => [mark.title, mark.textContent])")
    assert marks == [["strict", "4"], ["flexible", "7"]]


def test_the_keyboard_reaches_the_items(show):
    page = show(render(sums_run(graded(30))))
    page.keyboard.press("/")
    page.keyboard.type("what is 1")
    assert listed(page) == [1, *range(10, 20)]
    for key in [*["Tab"] * 6, "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    assert "What is 10 plus 10?" in page.inner_text(".item[open] pre")
    page.fill("#search", "")
    page.press("#more", "Enter")
    assert (len(listed(page)), page.evaluate("document.activeElement.firstChild.textContent")) == (30, "sums #25")


def test_a_flipped_item_shows_the_other_runs_output(show):
    page = show(render(named("old", sums_run(graded(3))), named("new", sums_run(graded(2, 0, 1)))))
    page.get_by_label("Flipped").check()
    page.locator(".item > summary").first.click()
    assert page.inner_text(".counterpart pre") == "#### -1"


def test_model_text_stays_text(show):
    def run(name, output):
        hostile = item(MARKUP, output, MARKUP, prompt=MARKUP, reply={"uncut": output + MARKUP + "\ud800"})
        choices = choice_item(MARKUP, [-1, -2], 0, [MARKUP, "b"], prompt=MARKUP)
        tasks = task([hostile], MARKUP, model__name=name), task([choices], "choices")
        claims = [claim(tasks[0], value=0.25), claim(tasks[1], "acc")]
        return build_run(*tasks, claims=[*claims, average(MARKUP + "!", claims)], name=name)

    page = show(render(run(MARKUP, MARKUP), run(MARKUP + "2", "other " + MARKUP)))
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.wait_for_function("() => document.querySelectorAll('.item .body').length === 4")
    assert page.locator("#injected, img").count() == 0
    assert page.locator(".item pre").first.text_content() == MARKUP
    assert MARKUP in page.locator("#scores").text_content()


def test_the_policy_blocks_any_other_script(chromium, two_parsers):
    page = chromium.new_page()
    page.set_content(two_parsers.replace("</main>", "<script>document.title = 'ran'</script></main>"))
    assert (page.title().startswith("evalrepro report"), page.locator(".item").count()) == (True, 5)
    page.close()


CONTRAST = """() => {
  const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const light = (colours) => {
    for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => (node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : []);
  const ratios = [...document.querySelectorAll("main *")].map((node) => {
    const ratio = light([getComputedStyle(node).color]) / light(behind(node));
    return Math.max(ratio, 1 / ratio);
  });
  return [Math.min(...ratios), light(behind(document.body))];
}"""


def test_light_dark_and_narrow(show, two_parsers):
    page = show(two_parsers)
    page.set_viewport_size({"width": 340, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.wait_for_selector(".item .body")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        worst, background = page.evaluate(CONTRAST)
        assert worst >= 4.5
        assert (background > 0.5) == (scheme == "light")


def test_it_says_what_it_left_out_and_keeps_rare_cases(show):
    runs = [named(name, build_run(sums_task(graded(297, 1, 2), name), parser="strict")) for name in "abc"]
    page = show(render(*runs, max_items=60))
    assert "holds 60 of 900 items: 840 are left out" in page.inner_text("#left-out")
    page.get_by_label("Wrong").check()
    assert listed(page) == [297, 298, 299] * 3
