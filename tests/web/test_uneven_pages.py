"""The pages of the site of uneven.py, in a browser."""
from chromium import assert_passes, start_browser
from scene import HISTORY_END


def test_the_pages_of_an_uneven_site(site):
    site.vagus("note", "new <b>kernel</b>")
    site.vagus("silence", "hot", "--hosts", "gpu-node[10-11]", "--for", "2h")
    assert_passes(start_browser(site, "uneven", HISTORY_END=HISTORY_END,
                                BROWSER_ZONE="America/Los_Angeles", VIEWS=site.folder / "views"))
