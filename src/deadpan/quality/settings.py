"""Define the `quality` section of params.yaml."""

from deadpan.options import Options


class QualitySettings(Options):
    """The settings of the quality stage.

    Args:
        acknowledge: For each dataset, the cues and column names that must not fail the shortcut check.
    """

    acknowledge: dict[str, list[str]] = {}
