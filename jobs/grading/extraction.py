"""Finding a reply's final answer. This sees the question and the reply, and never the expected answer."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from jostle.jobs.grading import candidates, discourse, markup, quantities
from jostle.jobs.grading.candidates import FITS, Candidate
from jostle.jobs.grading.discourse import CONCLUDES, CONFIRMS, CORRECTION, REFUSES, SENTENCE_CHARS, markers
from jostle.jobs.grading.markup import BOX, END_BOX
from jostle.jobs.grading.quantities import Quantity
from jostle.jobs.grading.question import Question

_SENTENCES = 60
"""How far back an answer is looked for."""
_RESTATED = -4
"""At this score a number is a given, and not even in the unit that was asked for."""
_GOES_ON = re.compile(r"再|然后|接着|最[后终]|[一总]共|[合共]计|还要|(?i:\b(?:then|finally|total|after)\b)")
_PLAIN = re.compile(rf"[0-9]{{1,30}}(?:[./][0-9]{{1,30}})?(?:%| ?(?:{quantities.UNIT}))?[。\n]?")
_NOT_PLAIN = re.compile(r"\\[a-z]|[\^_!√]|[0-9)] ?[+*×÷] ?[0-9(]|[0-9] ?[a-z](?![a-z²³/])(?<![mgsht])")


@dataclass(frozen=True)
class Answer:
    text: str
    quantity: Quantity | None = None
    """None where it is an expression, a word or a refusal."""
    hedged: bool = False
    refusal: bool = False


@dataclass(frozen=True)
class _Statement:
    found: Candidate
    text: str
    concludes: bool
    in_prose: bool
    """It is told, and not calculated."""

    @property
    def settles(self) -> bool:
        return self.found.score >= FITS or (self.found.score > 0 and (self.concludes or self.in_prose))


def extract(question: Question, reply: str, *, cut_off: bool = False) -> Answer | None:
    text = discourse.own_turn(markup.plain(markup.visible(reply)))
    if cut_off:  # its last number may lack digits
        text = text[: max(text.rfind(end) for end in ("\n", "。", ". ", END_BOX)) + 1]
    sentences = discourse.sentences(text, question)
    answer = _last_word(question, sentences, cut_off)
    # "If it means this, 100; if that, 99. Both are reasonable."
    ending = "".join(sentences[-3:])[-SENTENCE_CHARS:]
    supposes = len(re.findall(r"如果|若|(?i:\bif )", ending)) > 1
    if answer and (discourse.BOTH.search(sentences[-1]) or (supposes and discourse.UNDECIDED.search(sentences[-1]))):
        return replace(answer, hedged=True)
    return answer


def _last_word(question: Question, sentences: list[str], cut_off: bool) -> Answer | None:
    marked = _marked(question, sentences)
    if not marked:
        return None if cut_off else _unmarked(question, sentences)
    index, answer = marked
    # A marked answer stands, unless the reply takes it back. "The answer: 7 - 2 = 5" may also be only a step.
    is_step = "=" in sentences[index] and END_BOX not in sentences[index] and not markers(sentences[index])
    for later in range(index + 1, len(sentences)):
        sentence = sentences[later]
        goes_on = CORRECTION.search(sentence) or (is_step and CONCLUDES.search(sentence))
        if goes_on and not discourse.is_aside(sentence, question):
            return None if cut_off else _unmarked(question, sentences[later:], least=0) or answer
    return answer


def latex(reply: str) -> str | None:
    """The final answer as it was written, for a symbolic comparison."""
    text = discourse.own_turn(markup.visible(reply))
    if found := markup.boxes(text):
        return found[-1][2]
    for marker in markers(text.replace("：", ":"))[-1:]:
        line = text[marker.end() :][:SENTENCE_CHARS].lstrip(" *\n").partition("\n")[0]
        formulas = re.findall(r"\$+([^$]+)\$|\\[(\[](.+?)\\[)\]]", line)
        return "".join(formulas[0]) if formulas else line.strip(" *。.") or None
    return None


def _answer(found: Candidate) -> Answer:
    return Answer(found.text, found.quantity, found.hedged)


def _marked(question: Question, sentences: list[str]) -> tuple[int, Answer] | None:
    """The last marked answer that is not in an aside, and the index of its sentence."""
    indices = [i for i, sentence in enumerate(sentences) if END_BOX in sentence or markers(sentence)]
    indices = indices[-_SENTENCES:]
    for index in reversed(indices):
        sentence = sentences[index]
        if discourse.is_aside(sentence, question) and (
            index != indices[0] or (END_BOX not in sentence and _is_answered(question, sentences[:index]))
        ):
            continue
        if END_BOX in sentence:
            head, _, tail = sentence.rpartition(END_BOX)
            content = head.rpartition(BOX)[2]
            if _NOT_PLAIN.search(re.split("[=≈]", content)[-1]):
                return index, Answer(content)
            rest = head[-SENTENCE_CHARS:] + END_BOX + tail[:40] if re.search(r"[0-9]", content) else content
        else:
            rest = sentence[markers(sentence)[-1].end() :][:SENTENCE_CHARS]
            if not re.search(r"\w", rest) and "####" not in sentence and index + 1 < len(sentences):
                index, rest = index + 1, sentences[index + 1][:SENTENCE_CHARS]
        said = rest.strip(" \"'[【“")
        if _PLAIN.fullmatch(said) and len(numbers := quantities.find(said)) == 1:  # the usual case: nothing to weigh
            return index, Answer(said[numbers[0].start : numbers[0].end], numbers[0])
        found = candidates.best(said, question, first=True)
        if REFUSES.search(rest) and (not found or found.score < 1):
            return index, Answer(rest.strip(), refusal=True)
        if found:
            return index, _answer(found)
    return None


def _is_answered(question: Question, sentences: list[str]) -> bool:
    found = candidates.best(sentences[-1][-SENTENCE_CHARS:], question) if sentences else None
    return bool(found and found.score >= FITS)


def _unmarked(question: Question, sentences: list[str], least: float = _RESTATED) -> Answer | None:
    """The last sentence that states a result, passing over the checks and remarks that follow one."""
    stated: list[_Statement] = []
    refusal, checking, explaining = None, False, False
    for sentence in sentences[-_SENTENCES:]:
        sentence = re.sub(r"^\s{0,9}[0-9]{1,2}(?:[.)] |、)", "", sentence[-SENTENCE_CHARS:])
        if CORRECTION.search(sentence) or (checking and re.match(r"\s*(?:综上|总之|最终)", sentence)):
            checking, stated = False, [replace(old, found=replace(old.found, relevance=0)) for old in stated[-4:]]
        elif stated and discourse.starts_check(sentence, question):
            checking = True
        explaining |= (
            len(stated) == 1 and stated[0].in_prose and stated[0].settles and bool(discourse.EXPLAINS.match(sentence))
        )
        concludes, calculates = bool(CONCLUDES.search(sentence)), bool(re.search("[=→]", sentence))
        settled = any(statement.settles for statement in stated[-2:])
        if (
            (checking and (not concludes or calculates or CONFIRMS.search(sentence)))
            or (explaining and not concludes and re.match(r"\s*[-•*] ", sentence))
            or (settled and discourse.is_aside(sentence, question))
        ):
            continue
        found = candidates.best(sentence, question)
        if settled and found and found.quantity.value in question.values and CONFIRMS.search(sentence):
            continue  # a check that comes back to a given
        if REFUSES.search(sentence) and not (found and found.score >= FITS):
            refusal, stated = refusal or sentence.strip()[:200], []
        elif found and found.score > least and (not refusal or (found.score > 0 and (concludes or calculates))):
            refusal = None
            stated.append(_Statement(found, sentence, concludes, not calculates))
    if refusal:
        return Answer(refusal, refusal=True)
    return _answer(_final(question, stated)) if stated else None


def _final(question: Question, stated: list[_Statement]) -> Candidate:
    """A last remark about something else gives way to a result just before it."""
    last, concludes = stated[-1].found, stated[-1].concludes
    earlier = [statement.found for statement in reversed(stated[-4:-1])]
    if direct := _direct(stated[-4:]):
        return direct
    if last.score <= 0 or (last.score < 1 and not concludes):
        return next((found for found in earlier if found.score > 1), last)
    if last.score < FITS and not concludes and last.quantity.unit not in ("", question.unit):
        return next((found for found in earlier if found.score > FITS), last)
    return last


def _direct(stated: list[_Statement]) -> Candidate | None:
    """A result that is told in the question's own words stands, unless the reply works on from it or concludes."""
    last = stated[-1]
    if not last.in_prose:
        return None
    for earlier, later in reversed(list(pairwise(stated))):
        if later.concludes or _GOES_ON.search(later.text):
            return None
        if earlier.settles and earlier.found.relevance >= max(0.5, last.found.relevance + 0.25):
            return earlier.found
    return None
