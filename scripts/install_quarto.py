"""Make `quarto` 1.9 or later available in this interpreter's environment."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from survsel.report.quarto import find_quarto

OLDEST = "1.9"


def is_ready() -> bool:
    quarto = find_quarto()
    if quarto is None:
        return False
    version = subprocess.run([quarto, "--version"], capture_output=True, text=True).stdout
    found, oldest = ([int(part) for part in re.findall(r"\d+", text)] for text in (version, OLDEST))
    return found >= oldest


def find_conda() -> str | None:
    names = ["micromamba", "mamba", os.environ.get("MAMBA_EXE"), "conda", os.environ.get("CONDA_EXE")]
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


def install_from_conda_forge(conda: str) -> None:
    prefix = Path(sys.prefix, "quarto")
    options = ["--yes", "--quiet", "--prefix", str(prefix), "--override-channels", "--channel", "conda-forge"]
    if subprocess.run([conda, "create", *options, f"quarto>={OLDEST}"]).returncode == 0:
        write_launcher(prefix)


def write_launcher(prefix: Path) -> None:
    """conda-forge's build finds its parts through the variables that activation sets."""
    # Its activation scripts leave paths unquoted, so running them fails in a folder with a space in its name.
    activation = "\n".join(path.read_text() for path in prefix.glob("etc/conda/activate.d/*.sh"))
    variables = re.findall(r"export ((?:QUARTO|DENO)_\w+)=(.*)", activation)
    lines = [
        "#!/bin/sh",
        f'[ -n "$QUARTO_PYTHON" ] || export QUARTO_PYTHON={shlex.quote(sys.executable)}',
        *(f"export {name}={shlex.quote(value)}" for name, value in variables),
        f'exec {shlex.quote(str(prefix / "bin" / "quarto"))} "$@"',
    ]
    launcher = Path(sys.prefix, "bin", "quarto")
    launcher.write_text("\n".join(lines) + "\n")
    launcher.chmod(0o755)


if __name__ == "__main__" and not is_ready():
    if os.name != "nt" and (conda := find_conda()):
        install_from_conda_forge(conda)
    else:
        subprocess.run([sys.executable, "-m", "pip", "install", f"quarto-cli>={OLDEST}"])
    if not is_ready():
        sys.exit(f"Could not obtain Quarto. Install {OLDEST} or later from https://quarto.org and try again.")
