"""Run Quarto with this interpreter."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from survsel.errors import RenderError


def find_quarto() -> str | None:
    """The Quarto in this interpreter's environment (activated or not), or else the one on PATH."""
    return shutil.which("quarto", path=sysconfig.get_path("scripts")) or shutil.which("quarto")


def render(source: str | Path, *options: str) -> bool:
    """Render a ``.qmd`` file or a project folder, running its code with this interpreter.

    Returns False, having done nothing, if Quarto is absent: see `how_to_render`. A failed render raises
    `RenderError`. ``options`` go to ``quarto render``; ``"--quiet"`` silences it.
    """
    quarto = find_quarto()
    if quarto is None:
        return False
    source = Path(source).resolve()
    folder, target = (source, ".") if source.is_dir() else (source.parent, source.name)
    environment = os.environ | {"QUARTO_PYTHON": sys.executable}
    command = [quarto, "render", target, "--no-execute-daemon", *options]
    if subprocess.run(command, cwd=folder, env=environment).returncode:
        raise RenderError(f'Quarto could not render {source}. `quarto render "{source}"` shows why.')
    return True


def how_to_render(source: str | Path) -> str:
    """The line for a user who has no Quarto."""
    return f'Install Quarto 1.9 or later (pip install quarto-cli), then run: quarto render "{source}"'
