"""Changes an estate, for the command or any other front end.

Nothing here prints. An operation returns its result or raises `Failure`, gives warnings to a `Notify` callback, and
reports progress through its `Deadline`.
"""

from collections.abc import Callable, Iterator

from sailplane.manifests.keys import ResourceKey

Notify = Callable[[str], None]
Effects = Iterator[tuple[ResourceKey, str]]
"""Each resource, and what was done to it. The operation runs as this is consumed."""
