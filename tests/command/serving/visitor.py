"""Uses the service's page in Chromium, with nothing but the keyboard. Pictures go to JEVEX_SCREENSHOTS, if it is set."""

import os
import shutil
import sys

from playwright.sync_api import expect, sync_playwright

REQUEST = "Pay the <script>alert(2)</script> account of " + "a-very-long-name" * 6


def reach(page, name):
    for _ in range(30):
        if page.evaluate("document.activeElement.id") == name:
            return
        page.keyboard.press("Tab")
    sys.exit(f"the keyboard does not reach #{name}")


def press(page, name):
    expect(page.locator(f"#{name}")).to_be_enabled()
    reach(page, name)
    page.keyboard.press("Enter")


def send(page, name, text):
    expect(page.locator(f"#{name}")).to_be_visible()
    reach(page, name)
    page.keyboard.insert_text(text)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")


def look(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{name} is wider than a phone"
    expect(page.locator("main img, main script")).to_have_count(0)
    if folder := os.environ.get("JEVEX_SCREENSHOTS"):
        for width in (1000, 375):
            page.set_viewport_size({"width": width, "height": 700})
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)


def visit(page):
    page.goto(sys.argv[1])
    send(page, "token", "wrong")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    page.reload()
    send(page, "token", "sesame")
    send(page, "request", REQUEST)
    expect(page.locator("#call .outside")).to_contain_text('account = "<img src=x onerror=alert()>"')
    expect(page.locator("#title")).to_have_text(REQUEST)
    expect(page.locator("#runs")).to_contain_text("Needs approval")
    look(page, "held")

    page.reload()
    expect(page.locator("#approve")).to_be_visible()
    press(page, "approve")
    expect(page.locator("#response")).to_have_text("It is <b>paid</b>.")
    expect(page.locator("#steps")).to_contain_text("granted")
    look(page, "answered")
    press(page, "explain")
    expect(page.get_by_role("heading", name="Ended as: answer")).to_be_visible()
    look(page, "explained")

    page.go_back()
    expect(page.locator("#response")).to_be_visible()
    send(page, "request", "Pay Ben")
    expect(page.locator("#call")).to_contain_text('yours    account = "Ben"')
    press(page, "decline")
    expect(page.locator("#writes")).to_have_text("bank.pay: declined")
    look(page, "declined")


with sync_playwright() as playwright:
    # No name resolves, so that the browser's own services stay silent.
    silent = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=silent)
    page = browser.new_page(viewport={"width": 375, "height": 700})
    faults = []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    expect.set_options(timeout=30_000)
    visit(page)
    assert not faults, faults
