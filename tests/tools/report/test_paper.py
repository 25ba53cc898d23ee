"""From a database to a paper."""

import os
import re
import shutil
import subprocess
from random import Random

import pytest

import jostle as library
from jostle.jobs.presentation import charts
from jostle.jobs.presentation.canvas import Canvas
from jostle.tools.report import contents, material
from jostle.tools.report.focus import Focus
from provider import Provider
from support import Shell, study_work

NAME = r"Big_1 & \input{x} 100%"


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    """`small` follows distractors, and `large` is always right."""
    jostle = Shell(tmp_path_factory.mktemp("studied"))
    kinds = "numbers,digits,distractor,rewrite,dose3"
    items = [*study_work("perturb", limit=21, kinds=kinds).items, *study_work("perturb", limit=21, language="en").items]
    by_question = {item.question: item for item in items}

    def script(call):
        item = by_question[re.split("题目：|Problem: ", call.question)[-1]]
        chance = {"distractor": 0.8, "dose3": 1, "numbers": 0.1}.get(item.kind, 0) * (call.body["model"] == "small")
        return call.answer(f"答案：{987654 if Random(item.question).random() < chance else item.answer}")

    with Provider() as provider:
        provider.script = script
        sizes = {"small": 1, "large": 70}
        jostle.configure(
            **{
                name: provider.toml("stream = false", f"parameters = {size}").replace('"m"', f'"{name}"')
                for name, size in sizes.items()
            }
        )
        jostle("run", "--model", "small,large", "--limit", 21, "--kinds", kinds)
        jostle("run", "bilingual", "--model", "small,large", "--limit", 21)
    jostle("exclude", "--problem", items[0].problem, "--reason", "50% wrong")
    jostle("report", "--paper", "en", "--name", f"large={NAME}", "--tables", "latex")
    return jostle


def text(jostle, name):
    return (jostle.folder / name).read_text("utf-8")


def test_the_paper_leads_with_one_table_of_the_main_run(studied):
    inputs = re.findall(r"\\input\{(\w+/\w+)\}", text(studied, "en/paper.tex"))
    assert inputs[:2] == ["tables/spectrum", "figures/spectrum"]
    assert {f"figures/{name}" for name in ("published", "bilingual", "codes", "by_size", "by_dose")} <= set(inputs)
    table = text(studied, "en/tables/spectrum.tex")
    assert table.count(r"\begin{table}") == 1
    assert "(the template bank, seed 0, in Chinese, greedy decoding)" in table
    [row] = studied.sql("FROM paired WHERE model = 'small' AND kind = 'distractor' AND condition LIKE '% zh %'")
    assert f"$-${-100 * row['delta']:.1f}$^{{***}}$" in table
    assert text(studied, "jostle-report-files/paired.tex").count(r"\begin{table}") == 2


def test_the_methods_come_from_the_record(studied):
    methods = text(studied, "en/methods.tex")
    for words in ("We used 20 word problems", "before the models had answered", "answered as served-1", r"50\% wrong"):
        assert words in methods
    assert "请一步一步解答" in methods
    assert "qwen1.5b" not in methods + text(studied, "en/paper.tex") + text(studied, "jostle-report.html")


def test_filters_change_no_number_and_no_colour_and_findings_keep_to_the_tables(studied):
    whole = material.for_report(studied.database, "en")
    part = material.for_report(
        studied.database, "en", Focus(conditions=("zh",), models=("large",), names={"large": "L"})
    )
    wanted = [row for row in whole.results.rows("paired") if row["model"] == "large" and " zh " in row["condition"]]
    assert part.results.rows("paired") == [row | {"model": "L"} for row in wanted]
    assert Canvas(None, part.charts[0].models).style("L") == Canvas(None, whole.charts[0].models).style("large")

    [findings] = contents.findings(whole.results, whole.wording).values()
    assert "large solved 100% of 20 original problems. No problem's score changed with" in findings[0]
    assert "Nothing can be concluded" not in " ".join(findings)
    assert [(row["kind"], row["delta"]) for row in whole.results.rows("thresholds")] == [
        ("numbers", -0.03),
        ("distractor", -0.1),
    ]
    with pytest.raises(library.InputError, match="no model 'tiny'"):
        library.report(model="tiny", db=studied.database.path)


def test_an_edit_is_kept_an_outdated_table_goes_and_both_languages_compile(studied):
    if charts._fonts() == ["DejaVu Sans"]:
        (pytest.fail if os.environ.get("JOSTLE_NEEDS_FONT") else pytest.skip)("No Chinese font is installed")
    folder = shutil.copytree(studied.folder / "en", studied.folder / "zh")
    (folder / "methods.tex").write_text("My own words.")
    library.report(folder / "r.html", language="zh", paper=folder, condition="zh", db=studied.database.path)
    assert text(studied, "zh/methods.tex") == "My own words."
    assert "实验设计" in text(studied, "zh/methods.new.tex")
    assert not (folder / "tables/bilingual.tex").exists()

    if not shutil.which("xelatex"):
        pytest.skip("XeLaTeX is not installed, so the papers were not compiled")
    (folder / "methods.new.tex").replace(folder / "methods.tex")
    for language in ("en", "zh"):
        command = ["xelatex", "-halt-on-error", "-no-pdf", "paper"]
        done = subprocess.run(command, cwd=studied.folder / language, capture_output=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stdout[-900:]
        assert "Missing character" not in text(studied, f"{language}/paper.log")


def test_the_methods_claim_no_grading_of_imported_verdicts_and_every_edit_is_kept(jostle):
    rows = (f"m,{n},{variant},{int(n > 3)}\n" for n in range(9) for variant in ("original", "distractor"))
    jostle.write("r.csv", "model,problem,variant,correct\n" + "".join(rows))
    jostle("import", "r.csv")
    (jostle.folder / "p").mkdir()
    for name in ("methods.tex", "methods.new.tex"):
        jostle.write(f"p/{name}", "mine")
    library.report(paper=jostle.folder / "p", db=jostle.database.path)
    assert text(jostle, "p/methods.tex") == text(jostle, "p/methods.new.tex") == "mine"
    methods = text(jostle, "p/methods.new.new.tex")
    assert "were taken as they were" in methods
    assert "rule-based" not in methods
