"""The page in a real Chromium."""

import base64
import re
import shutil
import time
from datetime import datetime
from importlib.resources import files

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.media.footage import walks, write_video
from tests.store.builders import add_event
from vision.store import search
from vision.store.writing import Tally

NOON = datetime(2026, 6, 1, 12).timestamp()

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        # Without hardware decoding, Chromium has no H.265 on any machine.
        arguments = ["--disable-background-networking", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=program, args=arguments)


@pytest.fixture
def visit(browser, serve):
    """Open the page. Any script error, and any request to another host, fails the test."""
    faults = []

    def open_page(query="", *, token=None, **options):
        server, _ = serve(token=token)
        page = browser.new_page(**options)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        own = (server.url, "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(server.url + query)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not faults


def until(page, condition):
    """Playwright's own waiting evaluates text, which the page's security policy forbids."""
    deadline = time.monotonic() + 30
    while not page.locator("video").evaluate(f"video => {condition}"):
        assert time.monotonic() < deadline, condition
        page.wait_for_timeout(30)


def plays(page):
    until(page, "video.currentTime > 0.3 && video.getVideoPlaybackQuality().totalVideoFrames > 2")


def test_filter_by_plate_open_the_event_and_see_it_play(store, videos, visit):
    for minute, text in enumerate(["AB12CDE", "ZZ99ZZZ", "A812CDE"]):
        videos(add_event(store, NOON + 60 * minute, plates=[text]))
    page = visit()
    expect(page.locator(".card")).to_have_count(3)
    page.get_by_role("searchbox").fill("ab12 cde")
    expect(page.locator(".card .plate-text")).to_have_text(["AB12CDE", "A812CDE"])
    page.locator(".card").first.click()
    plays(page)
    assert page.url.endswith("?plate=ab12+cde&event=1")

    page.keyboard.press("Space")
    paused_at = page.locator("video").evaluate("video => video.paused && video.currentTime")
    page.keyboard.press("l")
    until(
        page, f"video.paused && !video.seeking && video.currentTime > {min(paused_at + 1.9, 5.9)}"
    )
    page.keyboard.press("ArrowRight")
    expect(page.locator("#player .plate-text")).to_have_text("A812CDE")
    with page.expect_download() as download:
        page.keyboard.press("d")
    assert download.value.path().read_bytes() == search(store.folder)[2].clip.read_bytes()

    page.reload()
    plays(page)
    page.keyboard.press("Escape")
    expect(page).to_have_url(re.compile(r"\?plate=ab12\+cde$"))
    expect(page.get_by_role("searchbox")).to_have_value("ab12 cde")
    page.go_back()
    expect(page.locator(".card")).to_have_count(3)


def test_a_misread_plate_is_corrected_and_a_false_one_removed(store, videos, visit):
    videos(add_event(store, NOON, plates=["A812CDE", "C00D"]))
    page = visit("?event=1")
    page.on("dialog", lambda confirmation: confirmation.accept())
    page.get_by_label("Correct C00D").click()
    page.get_by_text("This is not a plate").click()
    expect(page.locator("#player .plate-text")).to_have_text(["A812CDE"])
    page.get_by_label("Correct A812CDE").click()
    page.keyboard.type("ab12 cd?\n")
    expect(page.locator("#player [role=alert]")).to_contain_text("only letters and digits")
    page.keyboard.press("Backspace")
    page.keyboard.type("e\n")
    expect(page.locator(".card .plate-text")).to_have_text("AB12CDE")
    page.get_by_label("Find AB12CDE").click()
    expect(page.locator("#results h2")).to_have_text("Exact matches")
    expect(page.locator("#player")).to_be_hidden()


def test_a_clip_that_the_browser_cannot_play_is_converted_on_request(store, videos, visit):
    videos(add_event(store, NOON), "libx265")
    add_event(store, NOON - 60).unlink()
    page = visit("?event=1")
    page.get_by_role("button", name="Convert and play").click()
    plays(page)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#player")).to_contain_text("no longer in the store")


def test_the_player_follows_a_clip_that_is_still_growing(store, videos, visit):
    clip = write_video(add_event(store, time.time(), final=False), walks(), 1)
    with store.transaction() as database:
        database.execute("UPDATE events SET open_until = open_until + 600")
    page = visit("?event=1")
    until(page, "video.ended")
    videos(clip)
    until(page, "video.duration > 5 && video.currentTime > 1")


def test_the_timeline_opens_events_picks_periods_and_changes_days(store, videos, visit):
    add_event(store, NOON - 86_400, camera="yard")
    videos(add_event(store, NOON - 6 * 3600, kind="occluded"))
    videos(add_event(store, NOON))
    page = visit()
    expect(page.locator(".marks")).to_have_count(2)
    assert (
        len({*page.locator(".marks").evaluate_all("a => a.map(m => getComputedStyle(m).fill)")})
        == 2
    )
    box = page.locator(".track").first.bounding_box()

    def at(hour):
        return box["x"] + box["width"] * hour / 24, box["y"] + 10

    page.mouse.click(*at(6))
    expect(page.locator("#event-title")).to_contain_text("Occluded")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#event-time")).to_contain_text("12:00:00")
    page.keyboard.press("Escape")
    expect(page).to_have_url(re.compile("/$"))
    page.mouse.move(*at(11))
    page.mouse.down()
    page.mouse.move(*at(13))
    page.mouse.up()
    expect(page.locator(".card time")).to_have_text(["12:00:00"])
    page.get_by_label("The day before").click()
    expect(page.locator(".card .muted")).to_have_text(["yard"])
    assert page.url.endswith("?since=2026-05-31&until=2026-05-31")


def test_an_empty_store_fills_while_the_page_is_open_and_names_stay_text(store, visit):
    page = visit(viewport={"width": 360, "height": 740})
    expect(page.locator("#results")).to_contain_text("No events yet")
    name = "<img src=x onerror=alert(1)></script><!--" * 2
    add_event(store, time.time(), camera=name, plates=["AB12CDE", "京A12345"], final=False)
    store.report_camera(name, "online", Tally(seen_s=100, kept_s=5))
    expect(page.locator(".card")).to_contain_text("Ongoing")
    expect(page.locator(".camera")).to_contain_text(re.compile(r"<img.*Online.*95% dropped"))
    page.route("**/api/status*", lambda route: route.abort())
    page.reload()  # now the name comes inside the page itself
    expect(page.locator(".camera b")).to_have_text(name)
    assert not page.locator("img[src=x]").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_scrolling_and_stepping_reach_past_the_first_page(store, visit):
    with store.transaction() as database:
        database.execute("INSERT INTO cameras (name) VALUES ('gate')")
        database.executemany(
            """INSERT INTO events (camera, kind, start_time, end_time, confidence)
            VALUES ('gate', 'offline', ?1, ?1, 1)""",
            [(NOON - 86_400 * day,) for day in range(110)],
        )
    page = visit("?event=48")
    expect(page.locator(".card")).to_have_count(96)
    expect(page.locator("#player")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile("event=49"))
    page.keyboard.press("Escape")
    page.locator(".card").last.scroll_into_view_if_needed()
    expect(page.locator(".card")).to_have_count(110)


def test_a_dropped_photo_leads_to_its_cars_events(store, visit):
    add_event(store, NOON, plates=["京A88K27"])
    add_event(store, NOON, plates=["ZZ99ZZZ"])
    page = visit(token="open sesame")
    page.get_by_label("Token").fill("open sesame")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_have_count(2)
    photo = (files("vision.media_samples") / "street.jpg").read_bytes()
    dragged = page.evaluate_handle(
        """text => {
            const dragged = new DataTransfer();
            const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
            dragged.items.add(new File([bytes], "street.jpg"));
            return dragged;
        }""",
        base64.b64encode(photo).decode(),
    )
    page.dispatch_event("main", "drop", {"dataTransfer": dragged})
    page.get_by_label("Find 京A88K27").click(timeout=120_000)
    expect(page.locator(".card .plate-text")).to_have_text(["京A88K27"])
