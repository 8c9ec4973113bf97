"""Changes an estate, for the command or any other front end.

Nothing here prints. An operation returns its result or raises `Failure`, gives warnings to a `Notify` callback, and
reports progress through its `Deadline`.
"""

from collections.abc import Callable

Notify = Callable[[str], None]
