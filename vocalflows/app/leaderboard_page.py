"""The Leaderboard page. Its filters run in the browser, and uploads come to a route of its own."""

import gradio as gr
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Route

from vocalflows.app.look import html, panel, problem
from vocalflows.app.scoring_desk import ScoringDesk
from vocalflows_bench.benchmark import COLUMNS, Leaderboard, Result, facts
from vocalflows_bench.benchmark.ranking import ranked
from vocalflows_data.errors import VocalFlowsError

_UPLOADED = "your upload"


def leaderboard_page(results: Leaderboard, desk: ScoringDesk, upload_bytes: int) -> gr.HTML:
    rows = [row for board in results.boards for row in board.rows]
    choices = {
        "set": ("Test set", dict.fromkeys(board.title for board in results.boards)),
        "task": ("Task", sorted({row.result.task for row in rows})),
        "audio": ("Audio", sorted({row.result.audio for row in rows})),
    }
    page = html(
        "leaderboard",
        results=results,
        columns=COLUMNS,
        choices=choices,
        contests=desk.contests,
        upload_bytes=upload_bytes,
    )
    return panel(page, "leaderboard", script="leaderboard")


def _scored_html(result: Result, results: Leaderboard) -> str:
    """The result among those that it can be compared with."""
    rows = (row for board in results.boards for row in board.rows if row.result.contest == result.contest)
    (board,) = ranked([*((row.result, row.checked) for row in rows), (result, _UPLOADED)])
    return html("scored", facts=facts(result), board=board, columns=COLUMNS, own=_UPLOADED)


def leaderboard_routes(results: Leaderboard, desk: ScoringDesk) -> list[Route]:
    def number_of(request: Request) -> int:
        if (number := int(request.path_params["number"])) >= len(desk.contests):
            raise HTTPException(404)
        return number

    def download(request: Request) -> Response:
        try:
            archive = desk.archive(number_of(request))
        except VocalFlowsError as error:
            raise HTTPException(403, str(error)) from error
        return FileResponse(archive, filename=archive.name)

    async def score(request: Request) -> Response:
        model, file = (request.query_params.get(name, "") for name in ("model", "file"))
        try:
            result = await run_in_threadpool(
                desk.score, number_of(request), model, file, await request.body()
            )
        except VocalFlowsError as error:
            return HTMLResponse(problem(error), 422)
        return HTMLResponse(await run_in_threadpool(_scored_html, result, results))

    return [
        Route("/test-sets/{number:int}/items.zip", download),
        Route("/test-sets/{number:int}/score", score, methods=["POST"]),
    ]
