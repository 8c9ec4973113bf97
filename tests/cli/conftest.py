import io
import json
import sys
from dataclasses import dataclass

import pytest
import yaml

from sailplane.cli.main import main
from sailplane.query import polling


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        """Standard output, without its padding."""
        return [" ".join(line.split()) for line in self.out.splitlines()]

    @property
    def error(self):
        """The failure's sentence and details, without the progress before them."""
        return self.err[self.err.index("error: ") :]


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(command, *more, code=0, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capsys.readouterr()
        result = Result(main([*command.split(), *more]), *capsys.readouterr())
        assert result.code == code, result
        return result

    return run


@pytest.fixture
def cli(run, estate, monkeypatch):
    """The same against the estate, whose handlers run whenever the command sleeps."""
    monkeypatch.setattr(polling, "sleep", estate.sleep)
    return run


@pytest.fixture
def meanwhile(estate, monkeypatch):
    """Takes a step during each of the next command's first sleeps. With `then_stop`, Ctrl-C follows them."""

    def meanwhile(*steps, then_stop=False):
        remaining = list(steps)

        def sleep(seconds):
            if remaining:
                remaining.pop(0)()
            elif then_stop:
                raise KeyboardInterrupt
            else:
                estate.sleep(seconds)

        monkeypatch.setattr(polling, "sleep", sleep)

    return meanwhile


@pytest.fixture
def write(tmp_path):
    def write(name, *documents):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(documents[0] if isinstance(documents[0], str) else yaml.safe_dump_all(documents))
        return path

    return write
