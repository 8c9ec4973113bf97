"""Stands between a driver and its cloud: to record the calls, to replay them, or to die at one."""

import copy
import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

from sailplane.engine.api.errors import ReconcileError

_READS = ("describe_", "get", "list", "failure_of")


class Death(BaseException):
    """The function is gone. The engine catches no such thing, so it stores nothing more and keeps its lease."""


@dataclass(frozen=True)
class Request:
    arguments: tuple
    """AWS: the service and the operation. Azure: the operation and its arguments, the body among them."""
    options: dict
    is_aws: bool

    @property
    def name(self):
        return ".".join(self.arguments[:2]) if self.is_aws else self.arguments[0]

    @property
    def is_write(self):
        return not self.name.rpartition(".")[2].startswith(_READS)

    def __repr__(self):
        return json.dumps([self.arguments, self.options], sort_keys=True, default=str)


class Tap:
    """Passes every call on, and keeps it with its reply."""

    def __init__(self):
        self.requests, self.writes, self.refusals = [], [], []
        self.is_dying = False
        self.replies = defaultdict(list)
        """By the number of writes before the request, and the request."""

    def __call__(self, request, send):
        replies = self.replies[len(self.writes), repr(request)]
        self.requests.append(request)
        self.writes += [request] if request.is_write else []
        try:
            reply = send()
        except ReconcileError as problem:
            replies.append(problem)
            self.refusals += [f"{problem.message} <- {request}"] if request.is_write else []
            raise
        replies.append(copy.deepcopy(reply))
        return reply


class Mortal(Tap):
    """Dies once just `before` each distinct call, or once just `after` each distinct write has taken effect.

    A read has no effect, so to die after one is to die before it.
    """

    def __init__(self, moment):
        super().__init__()
        self.deaths, self._moment, self._unsent = [], moment, set()

    def __call__(self, request, send):
        # Not the request itself: a second try may have a new token.
        site = len(self.writes), request.name
        if self._moment == "before" and site not in self._unsent:
            self._unsent.add(site)
        elif self._moment == "after" and request.is_write and request not in self.deaths:
            with suppress(ReconcileError):
                super().__call__(request, send)
        else:
            return super().__call__(request, send)
        self.deaths.append(request)
        self.is_dying = True
        raise Death


class Diverged(BaseException):
    def __init__(self, request):
        self.request = request


class Replay(Tap):
    """Answers as the cloud did in a recording, until a request comes that the recording lacks at that point."""

    def __init__(self, recording, respell=str):
        """`respell` turns a recorded text into what this run would have in its place."""
        super().__init__()
        self._respell = respell
        self._left = {(n, respell(request)): list(replies) for (n, request), replies in recording.replies.items()}

    def __call__(self, request, send):
        replies = self._left.get((len(self.writes), repr(request)))
        if not replies:
            raise Diverged(request)
        self.writes += [request] if request.is_write else []
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if isinstance(reply, ReconcileError):
            raise reply
        return self._respelt(reply)

    def _respelt(self, value):
        match value:
            case str():
                return self._respell(value)
            case dict():
                return {name: self._respelt(entry) for name, entry in value.items()}
            case list():
                return list(map(self._respelt, value))
            case tuple():
                return type(value)(*map(self._respelt, value))
        return value


class TappedConnection:
    def __init__(self, connection, tap):
        self.account, self.default_region = connection.account, connection.default_region
        self.api = cache(lambda region: _TappedApi(connection.api(region), tap))


class _TappedApi:
    def __init__(self, api, tap):
        self._api, self._tap = api, tap
        self.call, self.call_once = partial(self._call, "call"), partial(self._call, "call_once")

    def pages(self, *arguments, **options):
        yield from self._tap(self._request(arguments, options), lambda: list(self._api.pages(*arguments, **options)))

    def failure_of(self, operation):
        return self._tap(self._request(("failure_of", operation), {}), lambda: self._api.failure_of(operation))

    def _call(self, method, *arguments, **options):
        return self._tap(self._request(arguments, options), lambda: getattr(self._api, method)(*arguments, **options))

    def _request(self, arguments, options):
        return Request(copy.deepcopy(arguments), copy.deepcopy(options), hasattr(self._api, "call_once"))
