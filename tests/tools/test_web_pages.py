"""What WebFetch makes of HTML."""

import subprocess
import sys

import pytest

from arreio.tools import page_text, webpage
from scripted import Failure, call


@pytest.fixture
def fetch(server, attempt, serve):
    """Serves the page, and returns what the model is told of it."""

    def fetch(page, kind="text/html; charset=utf-8"):
        site = serve("website")
        site.routes["/page"] = Failure(200, page, {"content-type": kind})
        attempt(call("WebFetch", url=f"{site.url}/page"), allow=["WebFetch(domain:127.0.0.1)"])
        return server.results[-1]

    return fetch


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<h2>Olá</h2><p>one\n   two</p>", "## Olá\n\none two"),
        ("<a href='/b?c=1&amp;d' title='Tip'>this</a>", "[this](/b?c=1&d)"),
        ("<a href='/'><img src='logo.png' alt='Home'></a>", "[Home](/)"),
        ("<p>snake_case * 2</p>", "snake_case * 2"),
        ("<pre>if a:\n    b()\n</pre>", "```\nif a:\n    b()\n```"),
        ("<nav>Menu</nav><main>Text</main>", "Menu\n\nText"),
        ("<ul><li>a<li>b<ul><li>c</ul><li>d</ul>", "- a\n- b\n  - c\n- d"),
        ("<table><tr><th>a<th>b<tr><td>1<td>2</table>", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
        ("<table><tr><td><pre>a\n  b</pre></td></tr></table>", "```\na\n  b\n```"),
    ],
)
def test_html_becomes_markdown(fetch, page, text):
    assert fetch(page) == text


@pytest.mark.parametrize("tag", ["script", "style", "svg", "template", "noscript"])
def test_what_a_browser_does_not_show_as_text_stays_out(fetch, tag):
    assert fetch(f"<{tag}><b>hidden</b></{tag}><!-- hidden -->shown") == "shown"


@pytest.mark.parametrize(
    "page",
    [
        "<img src='data:image/png;base64,AAAA' alt='shown'>",
        "<video src='data:video/mp4;base64,AAAA' poster='data:image/png;base64,AAAA'>shown</video>",
        "<a href=' DATA:text/plain,AAAA'>shown</a>",
        "<a href='javascript:go()'>shown</a>",
        "<a href='#top'>shown</a>",
    ],
)
def test_an_address_that_cannot_be_fetched_stays_out(fetch, page):
    assert fetch(page) == "shown"


def test_text_that_is_not_html_is_left_as_it_is(fetch):
    assert fetch("<b>a</b>  b", "text/plain") == "<b>a</b>  b"


@pytest.mark.parametrize(
    "page", ["https://example.com/a", "<?xml version='1.0'?><a>https://example.com/a</a>"]
)
def test_a_page_that_does_not_look_like_html_raises_no_warning(fetch, recwarn, page):
    fetch(page)
    assert [each for each in recwarn if issubclass(each.category, UserWarning)] == []


def test_a_deeply_nested_page_keeps_its_text(fetch):
    assert fetch("<div>" * 5000 + "<script>hidden()</script>deep") == "deep"


def test_a_long_run_of_spaces_does_not_hang(fetch):
    assert fetch(f"<p>a{' ' * 1_000_000}b</p>") == "a b"


def test_a_page_with_too_many_tags_is_refused(fetch):
    assert fetch("<p>a</p>" * 100_001) == "The page has over 200,000 tags. Download it with Bash."


def test_a_page_that_indentation_would_inflate_is_refused(fetch, monkeypatch):
    monkeypatch.setattr(page_text, "MAX_CHARACTERS", 10_000)
    page = "<blockquote>" * 90 + "<pre>" + "a\n" * 1000
    assert fetch(page) == "The page is too long as text. Download it with Bash."


def test_html_that_cannot_be_converted_is_an_error_result(fetch):
    assert fetch("<ol start='²'><li>a</ol>") == "Its HTML is too broken to read. Download it with Bash."


def test_the_time_limit_covers_the_conversion(fetch, monkeypatch):
    monkeypatch.setattr(webpage, "SECONDS", 1)
    assert "took over 1 s" in fetch("<ol>" + "<li>a</li>" * 50_000)


def test_the_converter_is_not_loaded_before_a_page_arrives(user):
    code = "import sys, arreio.tools.webpage; print('markdownify' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
