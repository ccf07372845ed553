"""The ways in which tests look at a report's page."""

from axe_playwright_python.sync_playwright import Axe

HEIGHT = 800
VIEWS = [(width, scheme) for width in (1280, 390) for scheme in ("light", "dark")]


def column(page, heading):
    """What the table of runs shows under a heading."""
    place = page.locator("#runs th").all_text_contents().index(heading) + 1
    return page.locator(f".run > :nth-child({place})").all_text_contents()


def open_runs(page):
    page.get_by_role("link", name="Runs and wrong predictions").click()
    page.locator("#runs table").wait_for()
    return page.locator("#runs")


def open_all(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def downloaded(page, link):
    """The name and the bytes of the file that a click on the link gives."""
    with page.expect_download() as download:
        link.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def serious_findings(page):
    """What axe holds against the page as it now is."""
    violations = Axe().run(page).response["violations"]
    return [
        (violation["id"], violation["nodes"][0]["html"][:200])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]
