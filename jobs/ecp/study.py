"""`jostle run ecp`: a sweep of graphs, each asked in the baseline's words and in those of the chosen ablations."""

import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

from jostle.jobs import prompting
from jostle.jobs.custom.problems import MAX_QUESTION
from jostle.jobs.ecp import sweep
from jostle.jobs.ecp.grading import GRADER
from jostle.jobs.ecp.graphs import Graph, Query
from jostle.jobs.study import Options, Study, choices
from jostle.jobs.work import Work
from jostle.store.errors import InputError
from jostle.store.records import Expected, Item, Setting, digest

GENERATOR = 1
"""Part of a setting's name. It goes up whenever the same seed would give other graphs."""
MAX_N = 2000
_ABLATIONS = ("rules", "examples", "graph", "single", "chinese", "pass5")
_WORDING = tomllib.loads(Path(__file__).with_name("wording.toml").read_text("utf-8"))
_TABLES = (
    "ecp_peaks",
    "ecp_peak_error",
    "ecp_fit",
    "ecp_chance",
    "ecp_errors",
    "ecp_ablations",
    "ecp_samples",
    "models",
)

Number = TypeVar("Number", int, float)


def _numbers(flag: str, text: str, read: Callable[[str], Number], low: Number, high: Number) -> list[Number]:
    try:
        values = sorted({read(word) for word in text.split(",")})
    except ValueError:
        values = []
    if not values or not all(low <= value <= high for value in values):
        raise InputError(f"{flag} takes numbers from {low} to {high}, with commas between; not {text!r}.")
    return values


def _work(options: Options) -> Work:
    """The number of graphs and the ablations are no part of the setting, so a later run can add to either."""
    sizes = _numbers("--n", options.n, int, 3, MAX_N) if options.n else sweep.SIZES
    grid = [(n, _numbers("--p", options.p, float, 0.0, 1.0) if options.p else sweep.densities(n)) for n in sizes]
    if options.k > (most := sizes[0] * (sizes[0] - 1) // 2):
        raise InputError(f"{sizes[0]} variables make only {most} pairs; lower --k.")
    for n, ps in grid:
        if ps[-1] * n * (n - 1) / 2 * len(f"a{n} = a{n}\n") > MAX_QUESTION:
            raise InputError(
                f"n = {n} with p = {ps[-1]} needs a prompt beyond the limit of {MAX_QUESTION:,} characters."
            )
    ablations = choices("--ablation", options.ablation, _ABLATIONS) if options.ablation else []
    if "pass5" in ablations and (options.temperature or options.samples > 1):
        raise InputError("pass5 compares samples with greedy decoding; leave out --temperature and --samples.")

    points = sweep.spread(grid)
    graphs = (Graph(options.seed, n, p, index) for index in range(options.graphs) for n, p in points)
    kinds = ["original", *(name for name in ablations if name != "pass5")]
    items = [
        item for at, graph in enumerate(islice(graphs, options.limit)) for item in _items(graph, at, kinds, options)
    ]
    parts = [options.part(items, prompting.BARE)]
    if "pass5" in ablations:
        originals = [item for item in items if item.kind == "original"]
        parts.append(replace(options, temperature=0.7, samples=5).part(originals, prompting.BARE))
    name = f"sweep-{digest(GENERATOR, _WORDING, grid)[:8]} k={options.k} {options.pairs} seed={options.seed}"
    return Work(
        Setting("ecp", name, options.seed, {"grid": grid, "k": options.k, "pairs": options.pairs}),
        parts,
        GRADER,
        _TABLES,
    )


def _items(graph: Graph, position: int, kinds: Sequence[str], options: Options) -> Iterator[Item]:
    queries = {f"q{n}": query for n, query in enumerate(graph.queries(options.k, by_depth=options.pairs == "depth"), 1)}
    shape = {"n": graph.n, "p": graph.p, "diameter": graph.diameter, "mean_depth": graph.mean_depth}
    for kind in kinds:
        batches = (
            {f"single-{part[1:]}": {part: query} for part, query in queries.items()}
            if kind == "single"
            else {kind: queries}
        )
        for variant, asked in batches.items():
            expected = tuple(Expected("yes" if query.truth else "no", part=part) for part, query in asked.items())
            meta = shape | {"edges": graph.edges, "queries": [asdict(q) | {"part": part} for part, q in asked.items()]}
            question = _prompt(graph, list(asked.values()), kind)
            yield Item(
                graph.name, variant, kind, position, question, expected, meta, "zh" if kind == "chinese" else "en"
            )


def _prompt(graph: Graph, queries: Sequence[Query], kind: str) -> str:
    words = _WORDING["original"] | _WORDING.get(kind, {})
    edges = "\n".join(words["edge"].format(u=u, v=v) for u, v in graph.edges) or words["none"]
    asked = "\n".join(words["query"].format(number=n, u=q.u, v=q.v) for n, q in enumerate(queries, 1))
    passages = words.get("before"), words["facts"].format(n=graph.n, edges=edges), words["ask"].format(queries=asked)
    return "\n\n".join(filter(None, passages))


STUDY = Study("ecp", _work, ("n", "p", "graphs", "k", "pairs", "ablation", "temperature", "samples"))
