"""Run one stage: python -m tasks STAGE [DATASET [METHOD]]"""

import os
import sys
from importlib.util import find_spec

if find_spec("deadpan") is None:
    sys.exit("deadpan is not installed in the `python` on your PATH. Activate its environment: . .venv/bin/activate")

from deadpan.errors import DeadpanError
from deadpan.stages.configure import check_spec_is_current
from tasks import get_task


def run_stage(stage: str, *arguments: str) -> int:
    """Run the task of `stage`, through Prefect if a server is configured, and return the exit status."""
    try:
        if stage != "configure":
            check_spec_is_current(stage, *arguments)
        declaration = get_task(stage)
        if os.environ.get("PREFECT_API_URL"):
            prefect_task = declaration.create_prefect_task().with_options(name="-".join([stage, *arguments]))
            return int(prefect_task(*arguments, return_state=True).is_failed())
        declaration(*arguments)
    except (DeadpanError, OSError) as error:
        print(f"\nError: {error}\n", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


sys.exit(run_stage(*sys.argv[1:]) if sys.argv[1:] else __doc__)
