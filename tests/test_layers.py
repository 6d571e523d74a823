import ast
import subprocess
import sys
from pathlib import Path

import survsel

PACKAGE = Path(survsel.__file__).parent
# From the bottom up. A room may import the rooms on lower floors, and none on its own.
FLOORS = [
    {"caught", "errors", "renames", "wording"},
    {"checks", "output"},
    {"solver", "tables"},
    {"methods"},
    {"cohort", "validation"},
    {"signature", "plots"},
    {"analysis"},
    {"report"},
    {"papers"},
    {"cli"},
]
FLOOR = {room: floor for floor, rooms in enumerate(FLOORS) for room in rooms}


def imports(path):
    """The full name of everything that a file imports from survsel."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            if node.module.startswith("survsel"):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.startswith("survsel."))


def room_of(name):
    room = name.split(".")[1]
    if room == "__version__":
        return "errors"  # which is to say, below everything
    return room if room in FLOOR else getattr(survsel, room).__module__.split(".")[1]


def imported_rooms():
    """Each file, with its own room and another that it imports."""
    for path in sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}):
        file = path.relative_to(PACKAGE)
        home = file.parts[0].removesuffix(".py")
        yield from (
            (file.as_posix(), home, room) for room in {room_of(name) for name in imports(path)} - {home}
        )


def test_imports_run_one_way():
    upward = [(file, room) for file, home, room in imported_rooms() if FLOOR[room] >= FLOOR[home]]
    # The one exception: `result.write(folder)` calls the report, and imports it only then.
    assert upward == [("analysis/result.py", "report")]


def test_only_the_command_line_imports_papers():
    assert {home for _, home, room in imported_rooms() if room == "papers"} == {"cli"}


def test_an_analysis_loads_no_plotting_and_no_report():
    code = "import sys, survsel; survsel.select, survsel.evaluate; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "survsel.analysis.selection" in loaded
    assert not {"matplotlib", "jinja2", "survsel.plots", "survsel.report"} & set(loaded.split())
