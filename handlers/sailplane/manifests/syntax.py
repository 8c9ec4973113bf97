"""Makes a file's text fit for the YAML parser, and words the parser's complaints. Neither ever quotes the text."""

import json
import re

from yaml import MarkedYAMLError
from yaml.reader import ReaderError

from sailplane.manifests.documents import MAX_DEPTH

UNRENDERED = "looks like an unrendered template: render the file first"
HARD_SPACE = "[\u00a0\u2007\u202f\u3000]"
TOO_DEEP = f"the nesting exceeds the limit of {MAX_DEPTH} levels"

_FOREIGN_COMMENT = "neither JSON nor YAML has this kind of comment: remove it"

_CONFLICT_MARKER = re.compile(r"^(?:<{7}|={7}|>{7})(?:\s|$)", re.MULTILINE)
_JSON_TOKENS = re.compile(r'(?:[\s{}\[\]:,0-9eE.+-]++|"(?:[^"\\\x00-\x1f]++|\\.)*+"|true|false|null)*+', re.ASCII)
_SURROGATE_PAIR = re.compile(r"\\u((?i:d[89ab][0-9a-f]{2}))\\u((?i:d[c-f][0-9a-f]{2}))")
_RAW_ONLY_IN_JSON = (*range(0x7F, 0xA0), 0x2028, 0x2029, 0xFFFE, 0xFFFF)
_LINE_BREAKS = "\r\n\x85\u2028\u2029"
_UNQUOTED_TEMPLATE = re.compile(r"""[^"'#]*?(\{\{|\{%|\$\{)""")
# The parser may take such a line for text, and stumble only on the next.
_BY_LINE = {
    re.compile(r"\s*(\{\{|\{%|\$\{)"): UNRENDERED,
    re.compile(r"\s*```"): "this is a Markdown code fence: remove it",
    re.compile(r"\s*(//|/\*)"): _FOREIGN_COMMENT,
    re.compile(rf"[ -]*([\w./-]+:)?{HARD_SPACE}"): "replace the non-breaking space on this line",
}

_MISALIGNED = "this line does not fit the block above it: check its indentation and its quotes"
_BAD_ESCAPE = "a backslash in double quotes starts an invalid escape: double it, or use single quotes"
_BY_PROBLEM = {
    "mapping values are not allowed": "a colon is out of place: check the indentation, or quote text that has ': '",
    "block sequence entries are not allowed": "a dash is out of place: start the list on a new line, or quote the text",
    "did not find expected key": _MISALIGNED,
    "did not find expected '-'": _MISALIGNED,
    "did not find expected ',' or '}'": "a comma or a closing } is missing on or before this line",
    "did not find expected ',' or ']'": "a comma or a closing ] is missing on or before this line",
    "did not find expected node content": "a value is missing on or before this line",
    "did not find expected <document start>": "the document has ended before this line: check the indentation and "
    "the brackets, or put --- between documents",
    "found character that cannot start": "a value that starts with @, % or ` needs quotes",
    "found invalid Unicode character escape": "an escape is no Unicode character, or only half of a surrogate pair",
    "did not find expected comment or line break": "a value that starts with | or > needs quotes, or a new line",
    "found unknown escape": _BAD_ESCAPE,
    "did not find expected hexdecimal": _BAD_ESCAPE,
    # The scanner reads ahead, so it can reach its own limit before we see ours.
    "exceeded maximum nesting depth": TOO_DEEP,
}
# The parser notices these only later, so they are reported where they begin.
_BY_CONTEXT = {
    "while scanning a simple key": "this line needs a colon and a space after its key, or more indentation",
    "while scanning a quoted scalar": "the quote that opens here is never closed",
    "while scanning an alias": "a value that starts with * needs quotes",
    "while scanning an anchor": "a value that starts with & needs quotes",
    "while scanning a directive": "a line that starts with % needs quotes",
    "while scanning a tag": "a value that starts with ! needs quotes",
    "while parsing a tag": "a value that starts with ! needs quotes",
}


class Unreadable(Exception):
    """Nothing from here on can be parsed."""

    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.line = line
        self.message = message


def text_of(content: bytes) -> str:
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable(line, "this is not UTF-8 or UTF-16 text: save the file as UTF-8") from None
    if marker := _CONFLICT_MARKER.search(text):
        raise Unreadable(text.count("\n", 0, marker.start()) + 1, "a merge conflict is unresolved here")
    return text


def is_json(text: str) -> bool:
    """Whether there is nothing but JSON's tokens. The parser checks their order."""
    return _JSON_TOKENS.fullmatch(text) is not None


def refuse_json_comment(text: str) -> None:
    """YAML would take a comment for part of the next key or value, and the error would be about something else."""
    tokens = _JSON_TOKENS.match(text)
    if tokens and text.startswith(("//", "/*"), tokens.end()) and tokens[0].lstrip()[:1] in ("", "{", "["):
        raise Unreadable(tokens[0].count("\n") + 1, _FOREIGN_COMMENT)


def is_commentary(text: str) -> bool:
    """Whether there are comments, and nothing else but `---`."""
    return "#" in text and re.fullmatch(rf"(?:\s++|---|#[^{_LINE_BREAKS}]*+)*+", text) is not None


def json_as_yaml(text: str) -> str:
    """Respells the little that JSON allows and YAML 1.1 does not, keeping every line where it is."""
    # Escaped backslashes go first, so that the text after one is not read as an escape.
    text = _SURROGATE_PAIR.sub(_joined, text.replace("\\\\", "\\x5c")).replace("\t", " ")
    for code in _RAW_ONLY_IN_JSON:
        text = text.replace(chr(code), ascii(chr(code))[1:-1])
    return text


def _joined(pair: re.Match[str]) -> str:
    return f"\\U{ord(bytes.fromhex(pair[1] + pair[2]).decode('utf-16-be')):08x}"


def explain_character(error: ReaderError, text: str) -> Unreadable:
    line = text.encode().count(b"\n", 0, error.position) + 1
    return Unreadable(line, "there is a control character here, which a manifest cannot hold")


def explain_syntax(error: MarkedYAMLError, text: str) -> Unreadable:
    problem = error.problem or ""
    line, column = (error.problem_mark.line + 1, error.problem_mark.column) if error.problem_mark else (1, 0)
    if "tab character" in problem or _line_of(text, line)[column : column + 1] == "\t":
        return Unreadable(line, "YAML cannot be indented with tabs: use spaces")

    if error.context in _BY_CONTEXT and error.context_mark:
        line, message = error.context_mark.line + 1, _BY_CONTEXT[error.context]
    else:
        known = (words for start, words in _BY_PROBLEM.items() if problem.startswith(start))
        # libyaml's own sentences are constants, so they cannot leak what it was reading.
        message = next(known, f"this is not valid YAML or JSON: {problem}")

    for number in range(max(line - 1, 1), line + 1):
        text_of_line = _line_of(text, number)
        if cause := next((cause for pattern, cause in _BY_LINE.items() if pattern.match(text_of_line)), None):
            return Unreadable(number, cause)
    return Unreadable(line, UNRENDERED if _UNQUOTED_TEMPLATE.match(_line_of(text, line)) else message)


def _line_of(text: str, number: int) -> str:
    """Counts lines as the parser does, without splitting a large file."""
    line = f"[^{_LINE_BREAKS}]*+"
    found = re.match(f"(?:{line}(?>\r\n|[{_LINE_BREAKS}])){{{number - 1}}}+({line})", text)
    return found[1] if found else ""
