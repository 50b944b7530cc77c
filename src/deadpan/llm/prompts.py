"""Renders prompt files: prompts/<method>/<agent>.jinja, each with a `system` block and a `user` block."""

from collections.abc import Callable, MutableMapping
from pathlib import Path
from types import CodeType
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template, TemplateError, pass_context
from jinja2.bccache import Bucket, BytecodeCache
from markupsafe import Markup

from deadpan.errors import DeadpanError

type SearchPath = Path | tuple[Path, ...]


class MemoryBytecodeCache(BytecodeCache):
    """Shares compiled templates between sessions. Compiling takes longer than the rest of one verdict's local work."""

    code_by_source: dict[tuple[str, str], CodeType | None] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self.code_by_source.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self.code_by_source[bucket.key, bucket.checksum] = bucket.code


class PromptEnvironment(Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Return a plain dictionary. Jinja copies the globals for each render and include, and a ChainMap is slow."""
        return {**self.globals, **(d or {})}


class PromptRenderer:
    """Renders prompts. Values are inserted as data: they are never evaluated, and cannot close the tag around them.

    Args:
        search_path: The directory of templates, or several in order of precedence.
        mask_text: Is applied to every inserted value.
    """

    def __init__(self, search_path: SearchPath, mask_text: Callable[[str], str] = str) -> None:
        @pass_context  # prevents constant folding, which would make the compiled code depend on `mask_text`
        def escape_value(_: Any, value: Any) -> Markup:
            return value if isinstance(value, Markup) else Markup(mask_text(str(value)).replace("</", "<\\/"))

        self.directories = search_path if isinstance(search_path, tuple) else (search_path,)
        self.templates: dict[tuple[str, str], Template] = {}
        # With autoescape on, a macro's output is Markup, so its own tags are not escaped.
        self.environment = PromptEnvironment(
            loader=FileSystemLoader(self.directories),
            undefined=StrictUndefined,
            autoescape=True,
            finalize=escape_value,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=MemoryBytecodeCache(),
        )

    def render(self, name: str, language: str, variables: dict[str, Any]) -> tuple[str, str]:
        """Return the system message and the user message.

        Args:
            name: The prompt's name, "<method>/<agent>".
            language: The row's language. A file in <method>/<language>/ overrides the English one.
            variables: The values that the template reads.
        """
        try:
            template = self.get_template(name, language)
            context = template.new_context(variables)
            system, user = ("".join(template.blocks[block](context)).strip() for block in ("system", "user"))
        except (TemplateError, KeyError) as error:
            raise DeadpanError(
                f"Cannot render {self.directories[-1] / name}.jinja: {error}. "
                "A prompt needs a system block and a user block."
            ) from None
        return system, user

    def get_template(self, name: str, language: str) -> Template:
        template = self.templates.get((name, language))
        if template is None:
            method, agent = name.split("/")
            candidates = [f"{method}/{language}/{agent}.jinja", f"{name}.jinja"]
            template = self.templates[name, language] = self.environment.select_template(candidates)
        return template
