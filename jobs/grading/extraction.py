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

_MAX_SENTENCES = 60
"""The search for an answer goes back no further than this."""
_RESTATED_SCORE = -4
"""At this score a number is a given, and not even in the unit that was asked for."""
_NEXT_STEP = re.compile(r"再|然后|接着|最[后终]|[一总]共|[合共]计|还要|(?i:\b(?:then|finally|total|after)\b)")
_SUMS_UP = re.compile(r"\s*(?:综上|总之|最终)")
_IF = re.compile(r"如果|若|(?i:\bif )")
_LIST_NUMBER = re.compile(r"^\s{0,9}[0-9]{1,2}(?:[.)] |、)")
_BULLET = re.compile(r"\s*[-•*] ")
_LATEX_FORMULA = re.compile(r"\$+([^$]+)\$|\\[(\[](.+?)\\[)\]]")
_LONE_NUMBER = re.compile(rf"[0-9]{{1,30}}(?:[./][0-9]{{1,30}})?(?:%| ?(?:{quantities.UNIT}))?[。\n]?")
# \sqrt{2}, 2^{10}, 3 + 4 and 2x are expressions. In 2m, the letter is a unit.
_EXPRESSION = re.compile(r"\\[a-z]|[\^_!√]|[0-9)] ?[+*×÷] ?[0-9(]|[0-9] ?[a-z](?![a-z²³/])(?<![mgsht])")


@dataclass(frozen=True)
class Answer:
    text: str
    quantity: Quantity | None = None
    """This is None where the answer is an expression, a word or a refusal."""
    hedged: bool = False
    refusal: bool = False


@dataclass(frozen=True)
class _Statement:
    """A sentence that states a result."""

    candidate: Candidate
    text: str
    concludes: bool
    in_prose: bool
    """The sentence tells its result, with no calculation."""

    @property
    def could_be_final(self) -> bool:
        score = self.candidate.score
        return score >= FITS or (score > 0 and (self.concludes or self.in_prose))


def extract(question: Question, reply: str, *, cut_off: bool = False) -> Answer | None:
    text = discourse.own_turn(markup.plain(markup.visible(reply)))
    if cut_off:  # drop the unfinished sentence, whose last number may lack digits
        last_end = max(text.rfind(end) for end in ("\n", "。", ". ", END_BOX))
        text = text[: last_end + 1]
    sentences = discourse.sentences(text, question)
    answer = _final_answer(question, sentences, cut_off)
    if answer and _ends_undecided(sentences):
        return replace(answer, hedged=True)
    return answer


def _ends_undecided(sentences: list[str]) -> bool:
    """Detects an ending such as "If it means this, 100; if that, 99. It depends on the wording"."""
    if discourse.ACCEPTS_BOTH.search(sentences[-1]):
        return True
    ending = "".join(sentences[-3:])[-SENTENCE_CHARS:]
    return len(_IF.findall(ending)) > 1 and bool(discourse.UNDECIDED.search(sentences[-1]))


def _final_answer(question: Question, sentences: list[str], cut_off: bool) -> Answer | None:
    marked = _marked(question, sentences)
    if not marked:
        return None if cut_off else _unmarked(question, sentences)
    index, answer = marked
    # A marked answer stands, unless the reply takes it back. "The answer: 7 - 2 = 5" may also be only a step.
    is_step = "=" in sentences[index] and END_BOX not in sentences[index] and not markers(sentences[index])
    for later in range(index + 1, len(sentences)):
        sentence = sentences[later]
        supersedes = CORRECTION.search(sentence) or (is_step and CONCLUDES.search(sentence))
        if supersedes and not discourse.is_aside(sentence, question):
            if cut_off:
                return None
            return _unmarked(question, sentences[later:], score_above=0) or answer
    return answer


def latex(reply: str) -> str | None:
    """Returns the final answer as it was written, for a symbolic comparison."""
    text = discourse.own_turn(markup.visible(reply))
    if boxes := markup.boxes(text):
        _, _, content = boxes[-1]
        return content
    found = markers(text.replace("：", ":"))
    if not found:
        return None
    after_marker = text[found[-1].end() :][:SENTENCE_CHARS]
    line = after_marker.lstrip(" *\n").partition("\n")[0]
    if formula := _LATEX_FORMULA.search(line):
        return formula[1] or formula[2]
    return line.strip(" *。.") or None


def _answer(candidate: Candidate) -> Answer:
    return Answer(candidate.text, candidate.quantity, candidate.hedged)


def _marked(question: Question, sentences: list[str]) -> tuple[int, Answer] | None:
    """Returns the last marked answer that is not in an aside, after the index of its sentence."""
    indices = [i for i, sentence in enumerate(sentences) if END_BOX in sentence or markers(sentence)]
    indices = indices[-_MAX_SENTENCES:]
    for index in reversed(indices):
        sentence = sentences[index]
        if discourse.is_aside(sentence, question):
            # An aside counts only if no marked answer is left, and it has a box or follows no answer.
            if index != indices[0]:
                continue
            if END_BOX not in sentence and _ends_with_answer(question, sentences[:index]):
                continue

        if END_BOX in sentence:
            head, _, tail = sentence.rpartition(END_BOX)
            content = head.rpartition(BOX)[2]
            right_side = re.split("[=≈]", content)[-1]
            if _EXPRESSION.search(right_side):
                return index, Answer(content)
            # A boxed number is read with the words around it, which may hold its unit or a hedge.
            has_digit = re.search(r"[0-9]", content)
            marked_text = head[-SENTENCE_CHARS:] + END_BOX + tail[:40] if has_digit else content
        else:
            marked_text = sentence[markers(sentence)[-1].end() :][:SENTENCE_CHARS]
            is_heading = not re.search(r"\w", marked_text) and "####" not in sentence
            if is_heading and index + 1 < len(sentences):
                index += 1
                marked_text = sentences[index][:SENTENCE_CHARS]

        if answer := _read_marked(question, marked_text):
            return index, answer
    return None


def _read_marked(question: Question, marked_text: str) -> Answer | None:
    """Reads the number or the refusal that a marker or a box points to."""
    text = marked_text.strip(" \"'[【“")
    if _LONE_NUMBER.fullmatch(text):  # the usual case, which needs no scoring
        numbers = quantities.find(text)
        if len(numbers) == 1:
            [number] = numbers
            return Answer(text[number.start : number.end], number)
    candidate = candidates.best(text, question, first=True)
    if REFUSES.search(marked_text) and (not candidate or candidate.score < 1):
        return Answer(marked_text.strip(), refusal=True)
    return _answer(candidate) if candidate else None


def _ends_with_answer(question: Question, sentences: list[str]) -> bool:
    if not sentences:
        return False
    candidate = candidates.best(sentences[-1][-SENTENCE_CHARS:], question)
    return candidate is not None and candidate.score >= FITS


def _unmarked(question: Question, sentences: list[str], score_above: float = _RESTATED_SCORE) -> Answer | None:
    """Returns the last stated result or refusal, passing over the checks and remarks that follow a result."""
    stated: list[_Statement] = []
    refusal: str | None = None
    checking = False  # the reply is verifying a result
    explaining = False  # the reply gave its result first, and is now showing the working
    for whole in sentences[-_MAX_SENTENCES:]:
        sentence = _LIST_NUMBER.sub("", whole[-SENTENCE_CHARS:])
        if CORRECTION.search(sentence) or (checking and _SUMS_UP.match(sentence)):
            checking = False
            # Earlier results can no longer win by echoing the question.
            stated = [replace(old, candidate=replace(old.candidate, relevance=0)) for old in stated[-4:]]
        elif stated and discourse.starts_check(sentence, question):
            checking = True
        opened_with_result = len(stated) == 1 and stated[0].in_prose and stated[0].could_be_final
        if opened_with_result and discourse.EXPLANATION_HEADING.match(sentence):
            explaining = True

        concludes = bool(CONCLUDES.search(sentence))
        calculates = bool(re.search("[=→]", sentence))
        has_result = any(statement.could_be_final for statement in stated[-2:])
        if checking and (not concludes or calculates or CONFIRMS.search(sentence)):
            continue  # part of the check
        if explaining and not concludes and _BULLET.match(sentence):
            continue  # a step of the working
        if has_result and discourse.is_aside(sentence, question):
            continue
        candidate = candidates.best(sentence, question)
        if has_result and candidate and candidate.quantity.value in question.values and CONFIRMS.search(sentence):
            continue  # a check that comes back to a given

        if REFUSES.search(sentence) and (not candidate or candidate.score < FITS):
            refusal = refusal or sentence.strip()[:200]
            stated = []
        elif candidate and candidate.score > score_above:
            overrides_refusal = candidate.score > 0 and (concludes or calculates)
            if not refusal or overrides_refusal:
                refusal = None
                stated.append(_Statement(candidate, sentence, concludes, in_prose=not calculates))
    if refusal:
        return Answer(refusal, refusal=True)
    return _answer(_choose(question, stated[-4:])) if stated else None


def _choose(question: Question, recent: list[_Statement]) -> Candidate:
    """Chooses the last result, unless that is a remark about something else and a better one came just before."""
    if direct := _direct_answer(recent):
        return direct
    last, concludes = recent[-1].candidate, recent[-1].concludes
    earlier = [statement.candidate for statement in reversed(recent[:-1])]
    is_weak = last.score <= 0 or (last.score < 1 and not concludes)
    if is_weak:
        return next((candidate for candidate in earlier if candidate.score > 1), last)
    has_other_unit = last.quantity.unit not in ("", question.unit)
    if has_other_unit and last.score < FITS and not concludes:
        return next((candidate for candidate in earlier if candidate.score > FITS), last)
    return last


def _direct_answer(recent: list[_Statement]) -> Candidate | None:
    """Finds an earlier result in the question's own words. It stands, unless the reply works on or concludes."""
    last = recent[-1]
    if not last.in_prose:
        return None
    least_relevance = max(0.5, last.candidate.relevance + 0.25)
    for earlier, later in reversed(list(pairwise(recent))):
        if later.concludes or _NEXT_STEP.search(later.text):
            return None
        if earlier.could_be_final and earlier.candidate.relevance >= least_relevance:
            return earlier.candidate
    return None
