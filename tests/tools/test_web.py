"""WebFetch, against a local site."""

from scripted import Failure, call


def test_web_fetch_asks_for_each_domain_and_returns_text(server, attempt, serve):
    site = serve("website")
    page = "<html><script>hidden()</script><h1>Olá</h1><p>See <a href='/b'>this</a></p>"
    site.routes["/a"] = Failure(200, page, {"content-type": "text/html; charset=utf-8"})
    site.routes["/moved"] = Failure(302, "", {"location": "/a"})
    site.routes["/away"] = Failure(302, "", {"location": f"http://localhost:{site.port}/a"})
    result = attempt(call("WebFetch", url=f"{site.url}/a"))
    assert result.unapproved[0].always == ("WebFetch(domain:127.0.0.1)",)
    assert site.visits == []
    urls = [
        f"{site.url}/moved",
        f"{site.url}/away",
        "file:///etc/hosts",
        f"http://127.0.0.1@localhost:{site.port}/a",
    ]
    attempt(*(call("WebFetch", url=url, prompt="?") for url in urls), allow=["WebFetch(domain:127.0.0.1)"])
    assert [each[:24] for each in server.results] == [
        "# Olá\n\nSee [this](/b)",
        "It redirects to another ",
        "url must be an http or h",
        "Not run: it needs approv",
    ]
    assert [path for _, path, _ in site.visits] == ["/moved", "/a", "/away"]
