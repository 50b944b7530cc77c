"""Look up methods by name. A method's module is imported only when the method is used."""

from difflib import get_close_matches
from pkgutil import resolve_name
from typing import Any

from deadpan.errors import DeadpanError
from deadpan.methods.base import Method
from deadpan.methods.plugins import (
    find_entry_points,
    find_workspace_methods,
    load_installed_method,
    load_workspace_method,
)

# The built-in methods, as "module:class" relative to this package unless it starts with "deadpan.".
METHODS = {
    "local": "local.method:Local",
    "general": "local.method:General",
    "distill": "distill.method:Distill",
    "wmsar": "wmsar:WmSar",
    "sevade": "sevade.method:Sevade",
    "pmp": "pmp:Pmp",
    "pmp_wl": "pmp:PmpWl",
    "pmp_wg": "pmp:PmpWg",
    "pmp_wl_fs": "pmp:PmpWlFs",
    "pmp_wg_fs": "pmp:PmpWgFs",
    "zero_shot": "baselines.direct:ZeroShot",
    "coc": "baselines.direct:ChainOfContradiction",
    "goc": "baselines.cues:GraphOfCues",
    "boc": "baselines.cues:BaggingOfCues",
    "caf_i": "baselines.caf_i:CafI",
    "pragcot": "pragcot:PragCot",
    "mm_cot": "multimodal:ChainOfThought",
    "mm_icl": "multimodal:InContext",
    "mm_reasoning": "multimodal:Reasoning",
    "mm_zero_shot": "multimodal:ZeroShot",
    "fusion": "fusion.method:Fusion",
    "majority": "baselines.classical:Majority",
    "tfidf": "baselines.classical:Tfidf",
    "finetune": "baselines.neural.method:Finetune",
    "miarn": "baselines.neural.method:Miarn",
    "saws": "baselines.neural.method:Saws",
    "dcnet": "baselines.neural.method:DcNet",
    "interpret": "interpret:Interpret",
    "hf_classifier": "baselines.hf_classifier:HfClassifier",
    "saved": "deadpan.models.saved_method:Saved",
}


def list_method_names() -> list[str]:
    """List the built-in methods, the methods of the current workspace, and those of installed packages."""
    return list(dict.fromkeys([*METHODS, *find_workspace_methods(), *sorted(find_entry_points().names)]))


def load_method_class(name: str) -> type[Method]:
    """Import the class of the method `name`. A workspace's method takes precedence over an installed one."""
    workspace_path = find_workspace_methods().get(name)
    if name in METHODS:
        if workspace_path:
            raise DeadpanError(f"{workspace_path} has the name of a built-in method. Rename the file.")
        location = METHODS[name] if METHODS[name].startswith("deadpan.") else f"{__name__}.{METHODS[name]}"
        method_class: type[Method] = resolve_name(location)
        return method_class
    if workspace_path:
        return load_workspace_method(workspace_path)
    if name in find_entry_points().names:
        return load_installed_method(name)
    known_names = list_method_names()
    suggestion = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name, known_names, n=1))
    raise DeadpanError(
        f"Unknown method {name!r}.{suggestion} Choose from {', '.join(known_names)}; define a variant; "
        "or add the method to the workspace's methods/ directory."
    )


def build_method(settings: dict[str, Any]) -> Method:
    """Create the method that `settings["method"]` names, and validate the other settings against it."""
    return load_method_class(str(settings["method"])).model_validate(settings)


def build_member(value: Any) -> Any:
    """Build a nested method from a dictionary of settings, and leave any other value to validation."""
    return build_method(value) if isinstance(value, dict) else value
