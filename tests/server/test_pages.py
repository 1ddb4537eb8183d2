from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from browser import PHONE, scrolls_sideways, tab  # noqa: F401

from manchot.live.outcomes import Reward

AWKWARD = "<img src=x onerror=alert(1)> $x^$"


@pytest.fixture
def client(serve):
    return serve(no_token=True)


def test_the_status_page_in_a_browser(client, shop, tab, tmp_path):  # noqa: F811
    faults = []
    tab.on("console", lambda message: faults.append(message.text))
    tab.goto(str(client.base_url))
    assert tab.inner_text(".callout").startswith("Nothing has been learnt yet")

    shop.add_arm(AWKWARD)
    shop.apply([Reward(one.id, float(one.arm == AWKWARD)) for one in shop.choose_many(300)])
    shop.status().save(tmp_path / "status.html")
    for url in (f"{client.base_url}/experiments/shop/page", (tmp_path / "status.html").as_uri()):
        tab.goto(url)
        assert tab.inner_text(".callout").startswith(f"{AWKWARD} is the winner")
        rows = [row.split("\t") for row in tab.locator("table").first.locator("tbody tr").all_inner_texts()]
        assert [(row[0], int(row[2])) for row in rows] == [(a.name, a.decisions) for a in shop.status().arms]
        assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]
        tab.set_viewport_size(PHONE)
        assert not scrolls_sideways(tab)
    assert faults == []


def test_another_sites_page_cannot_drive_it_from_a_browser(client, shop, tab, tmp_path):  # noqa: F811
    (site := tmp_path / "site").mkdir()
    (site / "index.html").write_text("<p>Another site</p>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as other:
        Thread(target=other.serve_forever, args=(0.05,), daemon=True).start()
        tab.goto(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()
    url = f"{client.base_url}/experiments/shop/choose"
    with tab.expect_response(url) as answer:
        tab.evaluate("url => fetch(url, {method: 'POST', mode: 'no-cors'}).then(() => 0, () => 0)", url)
    assert answer.value.status == 403
    assert sum(arm.decisions for arm in shop.status().arms) == 0
