"""The project's Markdown, as a reader meets it: links, anchors and shell commands."""

import re
import shlex
from collections import Counter
from functools import cache
from itertools import pairwise, takewhile
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]

_SHELLS = {"sh", "bash", "shell"}
_PROGRAM = re.compile(r"(\S*bin/)?sailplane")
_ASSIGNMENT = re.compile(r"\w+=.*")
_OPERATORS = set("();<>|&")


@cache
def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    inline = (child for token in _tokens(page) for child in token.children or ())
    return [child.attrs.get("href") or child.attrs["src"] for child in inline if child.type in ("link_open", "image")]


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = (title for opening, title in pairwise(_tokens(page)) if opening.type == "heading_open")
    texts = ("".join(child.content for child in title.children) for title in titles)
    slugs = Counter(re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in texts)
    return {f"{slug}-{repeat}" if repeat else slug for slug, count in slugs.items() for repeat in range(count)}


def blocks(page, language):
    return [token.content for token in _tokens(page) if token.type == "fence" and token.info == language]


def transcript(page):
    """Each shell block, with the text block that follows it as its output."""
    fences = [token for token in _tokens(page) if token.type == "fence"]
    return [
        (fence.content, after.content if after and after.info == "text" else "")
        for fence, after in pairwise([*fences, None])
        if fence.info in _SHELLS
    ]


def mentions(page):
    """The arguments of each `sailplane` command that stands in running text or in a table."""
    spans = (child.content for token in _tokens(page) for child in token.children or () if child.type == "code_inline")
    return [words for span in spans if span.startswith("sailplane ") for words in commands_in(span)]


def commands(page, section=None):
    """The arguments of each `sailplane` command in the page's shell blocks, or in those under one heading."""
    found, heading = [], None
    for before, token in pairwise(_tokens(page)):
        if before.type == "heading_open":
            heading = token.content
        elif token.type == "fence" and token.info in _SHELLS and section in (None, heading):
            found += commands_in(token.content)
    return found


def commands_in(script):
    for line in script.replace("\\\n", " ").splitlines():
        if "sailplane" not in line:
            continue
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words, starts_command = list(lexer), True
        for index, word in enumerate(words):
            if starts_command and _PROGRAM.fullmatch(word):
                yield list(takewhile(lambda word: not _is_operator(word), words[index + 1 :]))
            is_prefix = word == "time" or _ASSIGNMENT.fullmatch(word)
            starts_command = _is_operator(word) or (starts_command and is_prefix)


def _is_operator(word):
    return bool(word) and set(word) <= _OPERATORS
