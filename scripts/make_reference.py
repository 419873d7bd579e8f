"""Write docs/reference.md from the public names' signatures and docstrings. A test keeps it current."""

import ast
import inspect
import re
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import tabiya

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
HEADING = """\
# Reference

Every name that `import tabiya` offers. Most work needs only the main names, which come first, each with its
parameters and an example. The others follow, by job. The examples assume `import tabiya`.

`python scripts/make_reference.py` writes this page from the code.
"""
LINE_WIDTH = 100  # of a signature


class Job(NamedTuple):
    title: str
    main_names: str  # those that open the page
    packages: str  # of its other names. The longest that fits a name's module decides


JOBS = (
    Job("Reading games", "read_games sample_games import_games fetch_games Games Positions", "datasets"),
    Job(
        "Moves, policies and engines",
        "Decisions load_policy measure_habits analyse",
        "datasets.decisions datasets.policies engines loading.policies study.habits",
    ),
    Job(
        "Finding concepts",
        "Pattern read_lists mine combine discover_motifs learn_motif",
        "ccas concepts.associations loading.prolog",
    ),
    Job(
        "Searching games and keeping concepts",
        "find trend ConceptSet read_concepts",
        "concepts loading.concepts loading.names",
    ),
    Job("Pawn structures and plans", "atlas read_atlas compare_atlases", "structures"),
    Job("Your own positions, games and pupils", "study_position similar_positions annotate coach", "study"),
    Job("Rules in Prolog", "Rules explain induce", "rules"),
    Job("Graphs and diagrams", "write_graph", "views loading.graphs loading.graph_scores"),
    Job("Questions, and the worth of lists", "learn reconstruct evaluate score_lists Quiz", "questions"),
    Job("Probing a network", "load_subject concept_targets run_probes fit_probe check_use", "probes loading"),
    Job("Language models", "load_language_model play_games", "language"),
    Job("Belief maps", "", "belief_maps"),
    Job("Rewards", "train_concept_reward", "rewards"),
    Job("The centaur", "play_match", "centaur"),
    Job("Errors, progress, files and statistics", "", "errors progress files devices stats version"),
)
MAIN_NAMES = [name for job in JOBS for name in job.main_names.split()]
CONSTANTS = {
    "__version__": "Tabiya's version.",
    "ATTRIBUTES": "The names of the 32 attributes of a diagram, White's first.",
    "RELATIONS": "Every relation by its name, with its `values` and what it is a relation `of`.",
    "STRATEGIES": "The strategies of `learn`, by name. `STRATEGIES.add(name, strategy)` adds yours.",
}


_SECTION = re.compile(
    r"^(Args|Attributes|Returns|Yields|Raises|Example):\n((?:(?: .*)?(?:\n|\Z))+)", re.MULTILINE
)


@dataclass(frozen=True)
class Docstring:
    """A docstring in Google's style, with Markdown's backticks."""

    text: str  # all that is in no section
    sections: dict[str, str]

    @classmethod
    def parse(cls, docstring: str) -> "Docstring":
        docstring = inspect.cleandoc(docstring).replace("``", "`")
        sections = {title: textwrap.dedent(body).strip() for title, body in _SECTION.findall(docstring)}
        return cls(_SECTION.sub("", docstring).strip(), sections)

    @classmethod
    def of(cls, value: Any) -> "Docstring":
        """Empty where a class has none of its own, or Python made one up."""
        text = inspect.getdoc(value) or ""
        is_made_up = not getattr(value, "__doc__", None) or text.startswith(f"{value.__name__}(")
        return cls.parse("" if inspect.isclass(value) and is_made_up else text)

    def items(self, title: str) -> dict[str, str]:
        """What a section such as ``Args`` says of each name."""
        lines = re.sub(r"\n +", " ", self.sections.get(title, "")).splitlines()
        return {name: text for name, _, text in (line.partition(": ") for line in lines if line)}

    def markdown(self) -> Iterator[str]:
        """Its paragraphs, without the example."""
        yield self.text
        for title, heading in (("Args", "Parameters"), ("Attributes", "Attributes")):
            if items := self.items(title):
                yield f"**{heading}**"
                yield "\n".join(f"- `{name}`: {text}" for name, text in items.items())
        for title in ("Returns", "Yields", "Raises"):
            if title in self.sections:
                yield f"**{title}:** {one_line(self.sections[title])}"


def one_line(text: str) -> str:
    return " ".join(text.split())


def homes() -> dict[str, str]:
    """The module of each public name, as the stub gives it."""
    stub = ast.parse(Path(tabiya.__file__).with_suffix(".pyi").read_text("utf-8"))
    imports = [node for node in stub.body if isinstance(node, ast.ImportFrom)]
    return {name.name: node.module or name.name for node in imports for name in node.names}


def job_of(module: str) -> Job:
    fitting = {package: job for job in JOBS for package in job.packages.split() if module.startswith(package)}
    return fitting[max(fitting, key=len)]


def signature(name: str, function: Any) -> str:
    """As it is written in the source, so that no library's version shows in it, but with plain defaults."""
    node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(node, ast.FunctionDef)
    parameters = inspect.signature(function).parameters

    def shown(argument: ast.arg, default: Any) -> Any:
        value = parameters[argument.arg].default
        return ast.Constant(value) if type(value) in (int, float, str, bool) else default

    args = node.args
    optional = args.args[len(args.args) - len(args.defaults) :]
    args.defaults = list(map(shown, optional, args.defaults))
    args.kw_defaults = list(map(shown, args.kwonlyargs, args.kw_defaults))
    arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(args))
    arguments = re.sub(r"(: [^=]+)=", r"\1 = ", arguments)
    returns = f" -> {ast.unparse(node.returns)}" if node.returns and node.name != "__init__" else ""
    return re.sub(r"(?:(?<=: )|(?<=-> ))'([^']+)'", r"\1", f"{name}({arguments}){returns}")


def signature_block(name: str, function: Any) -> str:
    """The signature as a block of code, whose lines break between parameters."""
    first, *rest = re.split(r"(?<=,) (?=\*|\w+[:=])", signature(name, function))
    lines = [first]
    for parameter in rest:
        if len(lines[-1]) + len(parameter) < LINE_WIDTH:
            lines[-1] += f" {parameter}"
        else:
            lines.append(f"    {parameter}")
    return "\n".join(["```py", *lines, "```"])


def members(cls: type) -> Iterator[tuple[str, Any]]:
    """The public methods and properties that Tabiya gives a class."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("tabiya")]
    for name in dict.fromkeys(name for base in ours for name in vars(base) if not name.startswith("_")):
        member = inspect.getattr_static(cls, name)
        function = getattr(member, "fget", None) or getattr(member, "func", None)
        function = function or getattr(member, "__func__", member)
        if inspect.isfunction(function):
            yield name, member


def member_contract(cls: type, name: str) -> str:
    """A member's docstring, or that of the one that it overrides, as one line."""
    for base in cls.__mro__:
        member = vars(base).get(name)
        if text := member is not None and getattr(member, "__func__", member).__doc__:
            docstring = Docstring.parse(text)
            arguments = [f"`{name}`: {meaning}" for name, meaning in docstring.items("Args").items()]
            returns = [f"Returns: {text}" for title, text in docstring.sections.items() if title == "Returns"]
            return one_line(" ".join([docstring.text, *arguments, *returns]))
    return ""


def class_paragraphs(cls: type, described: Collection[str]) -> Iterator[str]:
    """Its fields that are not ``described`` already, and its members."""
    names = [field.name for field in fields(cls)] if is_dataclass(cls) else getattr(cls, "_fields", [])
    if others := [f"`{name}`" for name in names if name[0] != "_" and name not in described]:
        yield f"{'Other fields' if described else 'Fields'}: {', '.join(others)}."
    documented = [base for base in cls.__mro__[1:] if getattr(tabiya, base.__name__, None) is base]
    if documented:
        yield f"It also has the members of `{documented[0].__name__}`."
    lines = []
    for name, member in members(cls):
        is_inherited = name not in vars(cls) or not getattr(member, "__func__", member).__doc__
        if not (is_inherited and any(hasattr(base, name) for base in documented)):
            is_property = isinstance(member, property | cached_property)
            shown = name if is_property else signature(name, getattr(cls, name))
            lines.append(f"- `{shown}`: {member_contract(cls, name)}")
    if lines and described:
        yield "**Members**"
    yield "\n".join(lines)


def written_call(value: Any) -> Any:
    """The function whose source has the parameters of a call, or None for a class without one."""
    if not inspect.isclass(value):
        return value
    is_written = not is_dataclass(value) and getattr(value.__init__, "__module__", "").startswith("tabiya")
    return value.__init__ if is_written else None


def paragraphs(name: str) -> Iterator[str]:
    yield f"### `{name}`"
    if name in CONSTANTS:
        yield CONSTANTS[name]
        return
    value = getattr(tabiya, name)
    docstring = Docstring.of(value)
    if function := written_call(value):
        yield signature_block(name, function)
    yield from docstring.markdown()
    if example := docstring.sections.get("Example"):
        yield f"**Example**\n\n```python\n{example}\n```"
    if inspect.isclass(value):
        yield from class_paragraphs(value, docstring.items("Args") | docstring.items("Attributes"))


def main_links(job: Job) -> str:
    return ", ".join(f"[`{name}`](#{name.lower()})" for name in job.main_names.split())


def page() -> str:
    others: dict[Job, list[str]] = {job: [] for job in JOBS}
    for name, module in sorted(homes().items(), key=lambda item: (item[0][0].isupper(), item[0])):
        if name not in MAIN_NAMES:
            others[job_of(module)].append(name)
    rows = [
        f"| [{job.title}](#{job.title.lower().replace(',', '').replace(' ', '-')}) | {main_links(job)} |"
        for job in JOBS
    ]
    parts = [HEADING.strip(), "\n".join(["| job | main names |", "|---|---|", *rows]), "## The main names"]
    parts += [paragraph for name in MAIN_NAMES for paragraph in paragraphs(name)]
    for job, names in others.items():
        parts.append(f"## {job.title}")
        if job.main_names:
            parts.append(f"Start with {main_links(job)}.")
        parts += [paragraph for name in names for paragraph in paragraphs(name)]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
