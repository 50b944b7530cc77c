"""Install the example method of docs/extend.md into a workspace."""

import re
from pathlib import Path

EXTEND_PAGE_PATH = Path(__file__).parents[1] / "docs/extend.md"


def write_example_method(root):
    """Write each code block that the page introduces with a path to that path under `root`."""
    code_blocks = re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", EXTEND_PAGE_PATH.read_text(), re.DOTALL)
    for name, content in code_blocks:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
