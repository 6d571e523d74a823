import ast
from pathlib import Path

import survsel

PACKAGE = Path(survsel.__file__).parent
# From the bottom up. A room may import the rooms on lower floors, and none on its own.
FLOORS = [
    {"errors", "renames", "wording"},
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
        if isinstance(node, ast.ImportFrom) and node.module.startswith("survsel"):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def room_of(name):
    room = name.split(".")[1]
    return room if room in FLOOR else getattr(survsel, room).__module__.split(".")[1]


def test_imports_run_one_way():
    upward = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        home = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        rooms = {room_of(name) for name in imports(path)} - {home}
        upward += [(path.name, room) for room in rooms if FLOOR[room] >= FLOOR[home]]
    assert sorted(upward) == [("evaluation.py", "report"), ("selection.py", "report")]
