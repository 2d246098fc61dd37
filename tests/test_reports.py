"""The report pages, in a real browser, and the comparison of two systems."""

import json
import shutil

import pytest
import toy
from playwright.sync_api import sync_playwright

import rerank

HOSTILE = "<script>document.title='run'</script> <img/src=x> &amp; ]]>"
HEBREW = "הכלב נשך את האיש"
OVERLAPS = """svg => {
  const boxes = [...svg.querySelectorAll('text')].map(text => text.getBoundingClientRect())
  const frame = svg.getBoundingClientRect(), meet = (a, b) =>
    a.left < b.right - 2 && b.left < a.right - 2 && a.top < b.bottom - 4 && b.top < a.bottom - 4
  return boxes.filter((a, i) => a.left < frame.left - 1 || a.right > frame.right + 1
    || a.top < frame.top - 3 || boxes.slice(0, i).some(b => meet(a, b))).length
}"""


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser):
    """Opens a page, which must load nothing else, run nothing and fit the window."""

    def show(path):
        page, requests = browser.new_page(offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        assert not page.locator("script, img").count()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert not any(svg.evaluate(OVERLAPS) for svg in page.locator("svg").all())
        return page

    return show


def with_errors(count, step):
    found = toy.sentences(count, 2)
    for sentence in found[::step]:
        sentence.words[0].deprel = "obj"
    return found


@pytest.mark.parametrize("brackets", [False, True])
def test_explain_with_markup_hebrew_and_sixty_words(both, show, tmp_path, brackets):
    text = "\n".join([HOSTILE, HEBREW, "des bakes rimot dem tuvom " * 12])
    rerank.explain(both, text, source="tokens", phrases=brackets, html=tmp_path / "page.html")
    page = show(tmp_path / "page.html")
    assert set(HOSTILE.split()) <= set(page.locator("text").all_text_contents())
    places = [
        page.locator(f"text:text-is('{word}')").first.bounding_box()["x"] for word in HEBREW.split()
    ]
    assert places == sorted(places, reverse=True)
    assert page.locator("text[font-weight=bold]").count()


@pytest.mark.parametrize("brackets", [False, True])
def test_oracle(both, run, show, tmp_path, brackets):
    gold = toy.write(tmp_path / "gold", with_errors(20, 3))
    if brackets:
        gold.write_text(toy.bracketed(toy.sentences(20, 2)).replace("(PP-MO", "(<b>"), "utf-8")
    result = run("oracle", gold, "--model", both.folder, "--html", tmp_path / "page.html", "--json")
    assert "scores" in json.loads(result.out)["groups"]
    titles = [
        "Oracle curves",
        "Gain by feature group",
        "Errors by label",
        "Errors by sentence length",
    ]
    titles += ["Calibration"] * (not brackets) + ["Trees"]
    assert show(tmp_path / "page.html").locator("h2").all_text_contents() == titles


def test_eval_and_review_mark_the_differences(model, files, run, show, tmp_path):
    system, page = toy.write(tmp_path / "<i>.conllu", with_errors(20, 20)), tmp_path / "page.html"
    for arguments in (
        ["eval", files.test, system],
        ["review", system, "--model", model.folder, "--top", 1],
    ):
        assert not run(*arguments, "--html", page).failed
        shown = show(page)
        assert "<i>.conllu" in shown.title()
        assert shown.locator("figure text[font-weight=bold]").all_text_contents().count("obj") == 1
        assert "would replace the input" in run(*arguments, "--html", system).err


def test_the_paired_bootstrap(run, tmp_path):
    gold = toy.write(tmp_path / "gold", toy.sentences(60, 2))
    one, many = (toy.write(tmp_path / f"{step}", with_errors(60, step)) for step in (60, 2))
    found = rerank.compare(gold, one, many)
    assert found["a"] == pytest.approx(rerank.evaluate(gold, one)["LAS"]["f1"])
    assert 0 < found["interval"][0] < found["difference"] < found["interval"][1]
    assert (found["better"], rerank.compare(gold, many, one)["better"]) == ("a", "b")
    assert rerank.compare(gold, one, one)["p"] == 1
    # One sentence in 60 is missing from a sample with a chance of 1 / e.
    assert rerank.compare(gold, gold, one)["p"] == pytest.approx(2 * 0.365, abs=0.06)
    assert "A beats B" in run("eval", gold, one, many).out
