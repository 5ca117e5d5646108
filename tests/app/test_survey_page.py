import base64
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import gradio as gr
import pytest
import requests
from playwright.sync_api import expect

from tests.bench.survey.simulated import LYRICS, clip_of, tone_study
from vocalflows.app.survey_page import survey_page
from vocalflows_bench.survey import Survey
from vocalflows_bench.survey.report import survey_report
from vocalflows_bench.survey.sources import read_responses
from vocalflows_data.errors import VocalFlowsError

MARKUP = '<img src="x" onerror="window.ran = 1">'
SERVER = """
import sys, threading, gradio as gr
from vocalflows.app.look import launch_look
from vocalflows.app.survey_page import survey_page
from vocalflows_bench.survey import Survey, open_study
survey = Survey(open_study(sys.argv[1]))
with gr.Blocks(analytics_enabled=False) as blocks, gr.Tab("Survey"):
    survey_page(blocks, lambda: survey)
blocks.launch(
    server_name="127.0.0.1", server_port=int(sys.argv[2]),
    quiet=True, prevent_thread_lock=True, **launch_look()
)
print("ready", flush=True)
threading.Event().wait()
"""


@pytest.fixture
def study(tmp_path):
    return tone_study(tmp_path / "study")


def blocks_of(survey):
    with gr.Blocks(analytics_enabled=False) as blocks, gr.Tab("Survey"):
        survey_page(blocks, survey)
    return blocks


@contextmanager
def killed_afterwards(study, port):
    command = [sys.executable, "-c", SERVER, study.folder, str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout.readline() == "ready\n"
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def fill_in(page, study, step, heard):
    """As one who likes the takes. It waits for the question, and leaves the button to the caller."""
    expect(page.get_by_role("heading", name=f"Question {step} of 18")).to_be_visible()
    if step == 18:
        return page.get_by_label("I play an instrument").check()
    page.wait_for_function("() => (a => a.currentSrc === a.src)(document.querySelector('#survey audio'))")
    audio = base64.b64decode(page.locator("#survey audio").get_attribute("src").partition(",")[2])
    if audio == study.clip_file(study.design.check_digest).read_bytes():
        return page.locator("#survey-beeps").get_by_label(str(study.design.beeps)).check()
    clip = clip_of(study, audio)
    if clip.lyric not in heard:
        page.get_by_label("Which words do you hear?").fill(heard.setdefault(clip.lyric, MARKUP))
    page.locator("#survey-recognition").get_by_label("4" if clip.method == "take" else "2").check()
    return page.locator("#survey-melody").get_by_label("5").check()


def test_a_participant_finishes_through_a_reload_and_a_killed_server(study, new_page, free_port):
    page, port, heard, received = new_page(), free_port(), {}, []
    button, notice = page.locator("#survey-next"), page.locator("#survey-notice")
    page.on("response", lambda response: response.request.method == "POST" and received.append(response))

    with killed_afterwards(study, port) as address:
        page.goto(address)
        page.get_by_role("button", name="I agree").click()
        page.get_by_role("button", name="Next").click()
        expect(notice).to_contain_text("Please write down the words")
        assert page.locator("#survey audio").evaluate("a => a.play().then(() => a.duration)") == 0.5
        fill_in(page, study, 1, heard)
        button.dblclick()
        fill_in(page, study, 2, heard)
        button.click()
        expect(page.get_by_role("heading", name="Question 3 of 18")).to_be_visible()
        own = page.locator("#survey").inner_html() + "".join(response.text() for response in received)
        seen = own + page.content() + requests.get(f"{address}/config").text
        key = [*LYRICS, *(clip.id for clip in study.design.clips), *study.design.digests]
        assert [word for word in key if word in seen] == [] and "baseline" not in own
        page.reload()
        fill_in(page, study, 3, dict(heard))
    assert len(read_responses(study.folder).answers) == 3

    button.click()
    expect(notice.get_by_text("not saved yet")).to_be_visible()
    expect(page.locator("#survey-melody").get_by_label("5")).to_be_checked()
    with killed_afterwards(study, port):
        expect(notice).to_be_empty()  # the page loads again by itself
        for step in range(3, 19):
            fill_in(page, study, step, heard)
            button.click()
        expect(page.get_by_text("All your answers are saved.")).to_be_visible()
        expect(page.locator("#survey li")).to_contain_text("by <i>Ann</i>")
        assert page.evaluate("window.ran") is None

    report = survey_report(study.folder)
    assert report.counts == {"included": 1, "failed_check": 0, "unfinished": 0}
    recognition = report.findings.against_baseline["recognition"]
    assert (recognition.first.value, recognition.second.value, report.findings.musicians.value) == (4, 2, 1)
    assert [answer.reply.heard for answer in report.responses.answers if answer.reply.heard] == [MARKUP] * 4


def test_the_page_waits_for_the_study_and_tells_of_a_failed_save(study, serve, new_page, monkeypatch):
    monkeypatch.setattr("vocalflows.app.survey_page._RETRY_SECONDS", 0.3)
    ready, page = [], new_page()

    def survey():
        if not ready:
            raise VocalFlowsError(f"Still singing {MARKUP}")
        return ready[0]

    with serve(blocks_of(survey)) as address:
        page.goto(address)
        expect(page.get_by_text(f"Still singing {MARKUP}")).to_be_visible()
        ready.append(Survey(study))
        page.get_by_role("button", name="I agree").click()
        fill_in(page, study, 1, {})
        store = study.folder / "answers.sqlite"
        moved = store.rename(store.with_suffix(".away"))
        page.get_by_role("button", name="Next").click()
        expect(page.locator("#survey-notice")).to_contain_text("could not be saved")
        expect(page.get_by_label("Which words do you hear?")).to_have_value(MARKUP)
        moved.rename(store)
        page.get_by_role("button", name="Next").click()
        expect(page.get_by_role("heading", name="Question 2 of 18")).to_be_visible()
        expect(page.locator("#survey-notice")).to_be_empty()


def call(address, blocks, name, *data):
    """What the page's own script sends. Returns the new ticket and the whole response."""
    index = next(index for index, event in blocks.fns.items() if event.name == name)
    response = requests.post(f"{address}/gradio_api/run/predict", json={"fn_index": index, "data": data})
    response.raise_for_status()
    return response.json()["data"][0], response.text


def test_fifty_at_once_lose_nothing_and_see_only_their_own_while_singers_fill_the_queue(tmp_path, serve):
    study = tone_study(tmp_path, lyrics=LYRICS[:2], takes=1)
    survey, release, together = Survey(study), threading.Event(), threading.Barrier(50)
    with blocks_of(lambda: survey) as blocks:
        singing = gr.Button().click(lambda: release.wait() and None)

    def take_part(number):
        together.wait()
        ticket, _ = call(address, blocks, "resume", None)
        for _ in range(7):
            ticket, text = call(address, blocks, "answer", ticket, f"visitor-{number}!", 3, 4, 2, ["none"])
            assert text.count("visitor-") == text.count(f"visitor-{number}!")

    with serve(blocks.queue(max_size=1, api_open=False)) as address, ThreadPoolExecutor(50) as pool:
        try:
            song = {"fn_index": singing["id"], "data": [], "session_hash": "singer"}
            statuses = [
                requests.post(f"{address}/gradio_api/queue/join", json=song).status_code for _ in range(3)
            ]
            assert 503 in statuses
            list(pool.map(take_part, range(50)))
        finally:
            release.set()

    answers = read_responses(study.folder).answers
    assert Counter(Counter(answer.participant for answer in answers).values()) == {7: 50}
    own = Counter((answer.participant, answer.reply.heard) for answer in answers if answer.reply.heard)
    assert (len({heard for _, heard in own}), set(own.values())) == (50, {2})
    assert Counter(answer.reply.group for answer in answers if answer.step == 0) == {0: 25, 1: 25}


def test_no_url_serves_the_study_or_its_store(study, serve, monkeypatch):
    monkeypatch.chdir(study.folder)
    survey = Survey(study)
    with serve(blocks_of(lambda: survey)) as address:
        assert requests.get(f"{address}/gradio_api/info").json()["named_endpoints"] == {}
        for path in (study.folder / "answers.sqlite", *study.frozen_files()[:2]):
            for name in (path, path.relative_to(study.folder)):
                for route in ("", "gradio_api/file=", "static/", "assets/"):
                    assert path.read_bytes() not in requests.get(f"{address}/{route}{name}").content
