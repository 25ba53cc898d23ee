"""Checks on a template that need no numbers: its names, its units, and its text against both."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from jostle.jobs.arithmetic.expression import Expression, Operation
from jostle.jobs.templates import units
from jostle.jobs.templates.template import ANSWER, EXTRA, PLACEHOLDER, Quantity, Template, Text


def check(template: Template) -> None:
    """Raises ValueError with the first fault."""
    _check_names(template)
    _check_units(template)
    for language, text in template.texts.items():
        _check_text(template, language, text)
    if any(quantity.unit.powers for quantity in template.quantities.values()):
        _check_measure_words(template)


def _require(used: Collection[str], known: Collection[str], where: str) -> None:
    if strange := sorted(set(used) - set(known)):
        raise ValueError(f"{where} uses `{strange[0]}`, which is not defined before it")


def _check_names(t: Template) -> None:
    declared = Counter([*t.givens, *t.constants, *t.draws, *t.steps, *t.unknowns, EXTRA])
    name, count = declared.most_common(1)[0]
    if count > 1:
        raise ValueError(f"the name `{name}` is taken twice (`{EXTRA}` is a distractor's number)")
    if list(t.steps)[-1] != ANSWER:
        raise ValueError(f"the last of the steps must be named `{ANSWER}`")
    for name, draw in t.draws.items():
        if not draw.varies:
            raise ValueError(f"draws.{name} needs `range` or `choices`")

    known = {*t.draws, *t.constants, *(name for name, given in t.givens.items() if not given.derived)}
    for name, given in t.givens.items():
        if given.derived:
            _require(given.derived.names, known, f"givens.{name}.from")
            if not given.varies:
                raise ValueError(f"givens.{name} is derived, and still needs a `range` that makes sense")
            known.add(name)

    known = set(t.original)
    for name, step in t.steps.items():
        _require(step.formula.names, known, f"steps.{name}")
        known.add(name)
    for distractor in t.distractors:
        for trap in distractor.traps:
            _require(trap.names, {*known, EXTRA}, f"the trap `{trap.text}`")
            if EXTRA not in trap.names:
                raise ValueError(f"the trap `{trap.text}` does not use `{EXTRA}`")
    for statement in (*t.relations, *t.constraints):
        _require(statement.names, t.quantities, f"`{statement.text}`")
    for name, quantity in t.quantities.items():
        _require([quantity.part_of or name], t.quantities, f"{name}.part_of")
    if t.redefinition:
        _require(t.redefinition.relation.names, t.quantities, "redefinition.relation")
        _require(t.redefinition.answer.names, known, "redefinition.answer")
        if t.redefinition.replaces.tree not in [relation.tree for relation in t.relations]:
            raise ValueError("redefinition.replaces is not one of the relations")

    related = {name for relation in t.relations for name in relation.names}
    for name in (*t.givens, *t.unknowns, ANSWER, t.step or ANSWER):
        if name not in related:
            raise ValueError(f"`{name}` is in no relation")
    if t.step and t.step not in {*t.steps, *t.unknowns} - {ANSWER}:
        raise ValueError(f"`step` must name an unknown, or one of the steps before `{ANSWER}`")
    if t.missing and t.missing not in t.givens:
        raise ValueError("`missing` must name a given")


def _check_units(t: Template) -> None:
    known = {name: quantity.unit.powers for name, quantity in t.quantities.items()}
    statements = [*t.relations, *t.constraints]
    for name, step in t.steps.items():
        statements.append(Expression(f"{name} = {step.formula.text}", Operation("=", (name, step.formula.tree))))
    for name, quantity in t.quantities.items():
        if whole := quantity.part_of:
            statements.append(Expression(f"{name} is part of {whole}", Operation("<=", (name, whole))))
    for statement in statements:
        try:
            units.infer(statement.tree, known)
        except ValueError as error:
            raise ValueError(f"units disagree in `{statement.text}`: {error}") from error
    for constant in t.constants.values():
        if not constant.value.value:
            raise ValueError("a constant is zero")
        units.check_conversion(constant.value.value, constant.unit)


def _passages(t: Template, text: Text) -> Iterator[tuple[str, str | None, set[str], set[str]]]:
    """Each passage's name and text, the numbers that it must state, and those that it may."""
    givens = set(t.givens)
    yield "story", "".join([*text.story, text.question]), givens, set()
    yield "paraphrase", text.paraphrase, givens, set()
    yield "missing", text.missing, givens - {t.missing}, set()
    yield "step_question", text.step_question, set(), givens
    yield "redefinition", text.redefinition, set(), givens
    for retelling in text.retellings:
        yield "retellings", retelling, givens, set()
    for sentence in text.distractors:
        yield "distractors", sentence, {EXTRA}, set()


def _check_text(t: Template, language: str, text: Text) -> None:
    for key, passage, needed, allowed in _passages(t, text):
        if passage is None:
            continue
        used = set(PLACEHOLDER.findall(passage))
        if absent := sorted(needed - used):
            raise ValueError(f"{language}.{key} does not state {{{absent[0]}}}")
        if strange := sorted(used - needed - allowed - t.constants.keys()):
            raise ValueError(f"{language}.{key} may not state {{{strange[0]}}}")
        if re.search(r"[{}]", PLACEHOLDER.sub("", passage)):
            raise ValueError(f"{language}.{key} has a brace that is no placeholder")
    for key, words, mathematics in (
        ("step_question", text.step_question, t.step),
        ("missing", text.missing, t.missing),
        ("redefinition", text.redefinition, t.redefinition),
    ):
        if bool(words) != bool(mathematics):
            raise ValueError(f"{language}.{key} and `{key.removesuffix('_question')}` go together")
    if len(text.distractors) != len(t.distractors):
        raise ValueError(f"{language}.distractors needs one sentence for each [[distractors]] table")
    if any(distractor.after > len(text.story) for distractor in t.distractors):
        raise ValueError(f"a distractor's `after` is beyond the {len(text.story)} sentences of {language}.story")
    if (len(text.story), len(text.retellings)) != (len(t.zh.story), len(t.zh.retellings)):
        raise ValueError(f"{language} needs as many sentences in `story`, and as many retellings, as zh")


def _check_measure_words(t: Template) -> None:
    """Where the Chinese text names a measure after a number, or asks for one, it is the declared unit.

    Retellings are left out: another setting has other units.
    """

    def compare(passage: str | None, asked: str, quantities: Mapping[str, Quantity]) -> None:
        pattern = rf"(?:{PLACEHOLDER.pattern}|多少)({units.MEASURE_WORD.pattern})(?!之|(?<=升)[到至高])"
        for name, word in re.findall(pattern, passage or ""):
            unit = quantities[name or asked].unit
            if word.replace("公里", "千米") != unit.word.replace("公里", "千米"):
                raise ValueError(f"the text has {word} for `{name or asked}`, whose unit is {unit.text}")

    for passage in (*t.zh.story, t.zh.question, t.zh.paraphrase, t.zh.missing):
        compare(passage, ANSWER, t.quantities)
    compare(t.zh.step_question, t.step or ANSWER, t.quantities)
    for sentence, distractor in zip(t.zh.distractors, t.distractors, strict=True):
        compare(sentence, EXTRA, {**t.quantities, EXTRA: distractor})
