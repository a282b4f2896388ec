"""Set up .venv in this folder, then run the demo or the tests. Needs only Python 3.11 or later.

python3 run.py demo
python3 run.py test [pytest's options]
"""

import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

LEAST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
TASKS = {"demo": ("lab", ["gaitlab", "demo"]), "test": ("test", ["python", "-m", "pytest"])}  # the extra, the command


def install(extra: str) -> None:
    """Only when pyproject.toml or this folder's place has changed, so that later runs need no network."""
    wanted, stamp = bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes(), VENV / f"{extra}.installed"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {VENV}. This takes a minute or two, once.", file=sys.stderr)
    venv.create(VENV, symlinks=os.name != "nt", with_pip=True)
    pip = [str(PROGRAMS / "python"), "-m", "pip", "--disable-pip-version-check"]
    if subprocess.call([*pip, "install", "--quiet", "--editable", f".[{extra}]"], cwd=ROOT):
        sys.exit(
            "error: the installation failed; pip says why above. If it finds no onnxruntime, this Python is too new: "
            "use 3.14, or 3.13 on an Intel Mac"
        )
    stamp.write_bytes(wanted)


def main() -> None:
    if sys.version_info < LEAST_PYTHON:
        sys.exit(f"error: gaitnode needs Python 3.11 or later, and this is {sys.version.split()[0]}")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    extra, (program, *arguments) = TASKS[sys.argv[1]]
    install(extra)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the program too, which needs time to clean up
    sys.exit(subprocess.call([str(PROGRAMS / program), *arguments, *sys.argv[2:]], cwd=ROOT))


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
