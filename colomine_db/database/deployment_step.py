"""Puts the engine on a server's host. The server's own Python runs this file, as its account.

It is sent as text before anything is installed there, so it uses only the standard library.
"""

import io
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

Poll = Callable[[], object]

_PYTHON = f"{sys.prefix}/bin/python3.{sys.version_info.minor}"
_HOME = Path("~/.colomine").expanduser()
_LIBRARIES = _HOME / f"libraries-python3.{sys.version_info.minor}"
_CHECK_LIBRARIES = (
    "import sys; from importlib.metadata import version; import numba, scipy;"
    "number = lambda text: [int(part) for part in text.split('.')[:2]];"
    "wanted = (each.split('>=') for each in sys.argv[1:]);"
    "sys.exit(any(number(version(name)) < number(least) for name, least in wanted))"
)


class Refusal(Exception):
    """Its arguments are a message, a detail and a hint."""


def deploy(
    package: bytes, digest: str, requirements: list[str], poll: Poll
) -> tuple[str, list[str]]:
    """Return the folder that holds the compiled package, and the folders that this call made."""
    if sys.version_info < (3, 11):  # noqa: UP036
        hint = "Install with --no-engine, and clients will run the analyses themselves."
        raise Refusal("the server's Python is older than 3.11", f"It is {_PYTHON}.", hint)
    release = _HOME / f"{digest}-python3.{sys.version_info.minor}"
    made = [folder for folder in (_HOME, _LIBRARIES, release) if not folder.exists()]
    try:
        _HOME.mkdir(mode=0o700, exist_ok=True)
        _provide_libraries(requirements, poll)
        if not (release / "ready").exists():
            _unpack_and_compile(package, release, poll)
    except BaseException as error:
        remove(list(map(str, made)))
        if isinstance(error, OSError):
            hint = f"On the server's host, let the server's account write to {_HOME}."
            raise Refusal("cannot put the engine on the server's host", str(error), hint) from None
        raise
    return str(release), list(map(str, made))


def remove(folders: list[str]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _provide_libraries(requirements: list[str], poll: Poll) -> None:
    if _run(["-c", _CHECK_LIBRARIES, *requirements], _LIBRARIES, poll) is None:
        return
    pip = ["-m", "pip", "install", "--only-binary=:all:", "--no-cache-dir", "--upgrade"]
    pip += [f"--target={_LIBRARIES}", *requirements]
    if failure := _run(pip, _LIBRARIES, poll):
        import pwd

        command = shlex.join(["sudo", "-u", pwd.getpwuid(os.getuid()).pw_name, _PYTHON, *pip])
        hint = f"On the server's host, with pip installed (Debian: python3-pip), run: {command}"
        raise Refusal("the server's Python lacks the engine's libraries", failure, hint)


def _unpack_and_compile(package: bytes, release: Path, poll: Poll) -> None:
    zipfile.ZipFile(io.BytesIO(package)).extractall(release)
    # Ahead of the system's own, which may be too old.
    (release / "libraries.pth").write_text(f"import sys; sys.path.insert(1, {str(_LIBRARIES)!r})\n")
    if failure := _run(["-m", "colomine_db.engine.warm_up"], f"{release}:{_LIBRARIES}", poll):
        raise Refusal(
            "cannot compile the engine", failure, "Check the host's memory and disk space."
        )
    (release / "ready").touch()


def _run(arguments: list[str], search_path: object, poll: Poll) -> str | None:
    """Run the server's Python, and return the end of its output if it fails."""
    environment = os.environ | {"PYTHONPATH": str(search_path)}
    with tempfile.TemporaryFile() as output:
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": output.fileno(),
            "stderr": output.fileno(),
        }
        process = subprocess.Popen([_PYTHON, *arguments], env=environment, cwd=_HOME, **streams)  # type: ignore[call-overload]
        try:
            while not _has_ended(process):
                poll()
        finally:
            process.kill()
            process.wait()
        output.seek(0)
        lines = output.read().decode(errors="replace").splitlines()
    return "\n".join(lines[-3:]) or "It failed without a word." if process.returncode else None


def _has_ended(process: "subprocess.Popen[bytes]") -> bool:
    try:
        process.wait(0.1)
    except subprocess.TimeoutExpired:
        return False
    return True
