"""One polite HTTP session per service."""

import time
from datetime import timedelta
from http import HTTPStatus
from typing import Any

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from vocalflows_data.collecting.errors import BlockedError
from vocalflows_data.collecting.settings import CollectSettings
from vocalflows_data.errors import VocalFlowsError

_USER_AGENT = "VocalFlows (an open toolkit for sung lyrics)"
_FAILURES_TO_GIVE_UP = 3


class Service(requests.Session):
    """Paces and retries its requests. It returns a success or a 404, and raises for all else.

    No message quotes a request, a response or another library's error, as any of them could hold a token.
    """

    def __init__(self, name: str, settings: CollectSettings) -> None:
        super().__init__()
        self.headers["User-Agent"] = _USER_AGENT
        self._name = name
        self._settings = settings
        self._ready_at = 0.0
        self._failures = 0

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        options["timeout"] = self._settings.request_timeout
        fault, limited = "was not asked", False
        for attempt in range(self._settings.attempts):
            time.sleep(max(0.0, self._ready_at - time.monotonic()))
            try:
                response = super().request(*arguments, **options)
            except requests.RequestException as error:
                fault, limited = f"cannot be reached ({type(error).__name__})", False
                continue
            finally:
                self._ready_at = time.monotonic() + self._settings.pause * 2**attempt
            status = response.status_code
            if response.ok or status == HTTPStatus.NOT_FOUND:
                self._failures = 0
                return response
            if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise BlockedError(f"{self._name} refused the request (HTTP {status}).")
            fault, limited = f"answered HTTP {status}", status == HTTPStatus.TOO_MANY_REQUESTS
            if not limited and status < HTTPStatus.INTERNAL_SERVER_ERROR:
                raise VocalFlowsError(f"{self._name} {fault}.")
            self._ready_at = max(self._ready_at, time.monotonic() + self._retry_after(response))
        self._failures += 1
        give_up = limited or self._failures >= _FAILURES_TO_GIVE_UP
        raise (BlockedError if give_up else VocalFlowsError)(f"{self._name} {fault}.")

    def _retry_after(self, response: requests.Response) -> float:
        try:
            wait = Retry(retry_after_max=2**31).parse_retry_after(response.headers.get("Retry-After", "0"))
        except InvalidHeader:
            return 0.0
        if wait > self._settings.longest_wait:
            raise BlockedError(
                f"{self._name} limits requests, and asks to wait {timedelta(seconds=round(wait))}."
            )
        return wait
