"""Users' own files through the commands: grade, run custom, import, regrade and export."""

import csv
import json
from zipfile import ZipFile

import duckdb
import pytest

from support import Shell

PAIRS = "problem,variant,question,answer\n" + "".join(
    f"p{n},{variant},第{n}题{variant}是多少？,{answer}\n"
    for n in range(4)
    for variant, answer in (("original", 1), ("harder", 1 + n % 2), ("broken", "unanswerable"))
)
RECORDED = """model,problem,variant,output,answer,correct
m,1,original,答案：2/3,2/3,
m,1,new,=1+1,2/3,
m,2,original,,,TRUE
m,2,new,,,对
"""


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_grade(jostle):
    jostle.write(
        "a.csv",
        "id,题目,gold,output,finish_reason,correct\nx,几个？,5,答：五个,,1\ny,几个？,5,,,0\n,几个？,5,2+3=5，再,length,1\n",
    )
    result = jostle("grade", "a.csv")
    assert lines(result.stdout) == [
        {"id": "x", "outcome": "correct", "extracted": "五个"},
        {"id": "y", "outcome": "unparsed", "extracted": None},
        {"id": 3, "outcome": "truncated", "extracted": None},
    ]
    assert "1 of 3 (33.33%) differ" in result.stderr


def test_a_table_of_variants_is_paired_and_prompts_alone_are_a_batch(jostle, provider):
    provider.script = lambda call: call.answer("条件不足，无法确定" if "0题broken" in call.question else "答案：1")
    jostle.configure(api=provider.toml())
    jostle.write("pairs.csv", PAIRS)
    assert "harder" in jostle("run", "custom", "--data", "pairs.csv", "--model", "api").stdout
    assert jostle.sql("SELECT kind, problems, delta FROM paired") == [
        {"kind": "broken", "problems": 4, "delta": -0.75},
        {"kind": "harder", "problems": 4, "delta": -0.5},
    ]
    jostle.write("prompts.jsonl", '{"prompt": "Say {hi}"}')
    assert "export results" in jostle("run", "custom", "--data", "prompts.jsonl", "--model", "api").stdout
    assert provider.calls[-1].question == "Say {hi}"
    assert jostle.sql("SELECT output, outcome FROM results WHERE answer = ''") == [
        {"output": "答案：1", "outcome": None}
    ]


def test_importing_twice_changes_nothing_and_a_contradiction_stores_nothing(jostle):
    jostle.write("a.csv", RECORDED)
    assert "-50.0" in jostle("import", "a.csv").stdout
    everything = "SELECT (SELECT count(*) FROM raw_runs) AS runs, * FROM results ORDER BY ALL"
    before = jostle.sql(everything)
    assert "Imported 0 results; 4 were there" in jostle("import", "a.csv").stderr
    jostle.write("b.csv", "model,problem,variant,correct\nother,9,original,1\nm,2,new,false\n")
    assert "b.csv, line 3: another result is stored" in jostle("import", "b.csv", status=2).stderr
    assert jostle.sql(everything) == before
    assert [row["outcome"] for row in before] == ["unparsed", "correct", "correct", "correct"]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("m,1,new,,,1", "line 6: line 3 has the same"),
        ("m,3,new,,,maybe", "line 6: `correct` must be true or false"),
        ("m,3,new,答案：1,,", "line 6: it needs `correct`"),
    ],
)
def test_a_bad_import_is_refused(jostle, row, words):
    jostle.write("a.csv", RECORDED + row)
    assert words in jostle("import", "a.csv", status=2).stderr
    assert not (jostle.folder / "jostle.duckdb").exists()


def test_regrade_and_any_run_redo_old_grades_with_no_call(jostle, provider):
    jostle.configure(api=provider.toml())
    jostle.write("pairs.csv", PAIRS)
    run = "run", "custom", "--data", "pairs.csv", "--model", "api"
    jostle(*run)
    before = jostle.sql("FROM results ORDER BY ALL")
    for command in (["regrade"], [*run, "--limit", 1]):
        with duckdb.connect(jostle.folder / "jostle.duckdb") as db:
            db.execute("UPDATE raw_grades SET grader = 'old', outcome = 'wrong', correct = 0")
        result = jostle(*command)
        assert "12 replies graded again" in result.stdout + result.stderr
        assert "; 6 changed" in result.stdout + result.stderr
        assert jostle.sql("FROM results ORDER BY ALL") == before
    assert len(provider.calls) == 12


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    jostle = Shell(tmp_path_factory.mktemp("imported"))
    jostle.write("a.csv", RECORDED)
    jostle("import", "a.csv")
    return jostle, lines(jostle("export", "results").stdout)


def test_json_lines_are_exact_and_hold_objects(imported):
    jostle, rows = imported
    assert [(row["output"], row["answer"]) for row in rows[:2]] == [("=1+1", "2/3"), ("答案：2/3", "2/3")]
    assert lines(jostle("export", "items").stdout)[0]["meta"] == {}


def test_parquet_has_the_same_rows(imported):
    jostle, rows = imported
    jostle("export", "--out", "r.parquet")
    parquet = duckdb.read_parquet(str(jostle.folder / "r.parquet")).select("output, sample, token_ms")
    assert parquet.fetchall() == [(row["output"], row["sample"], row["token_ms"]) for row in rows]


def test_csv_is_safe_in_a_spreadsheet_and_imports_as_it_was(imported):
    jostle, _ = imported
    jostle("export", "--out", "r.csv")
    text = (jostle.folder / "r.csv").read_text("utf-8")
    assert text.startswith("\ufeff")
    cells = [(row["output"], row["answer"]) for row in csv.DictReader(text.splitlines())]
    assert cells[:2] == [("'=1+1", "'2/3"), ("答案：2/3", "'2/3")]
    jostle("import", "r.csv", "--db", "again.duckdb")
    assert jostle.sql("FROM results ORDER BY ALL", "again.duckdb") == jostle.sql("FROM results ORDER BY ALL")


def test_export_refuses_what_is_no_view_and_never_overwrites_the_database(imported):
    jostle, _ = imported
    assert "The views are: " in jostle("export", 'results"; --', status=2).stderr
    assert "database's name" in jostle("export", "--out", "jostle.duckdb", "--format", "csv", status=2).stderr


def test_export_never_overwrites_a_runs_input(jostle, provider):
    jostle.configure(api=provider.toml())
    jostle.write("pairs.csv", PAIRS)
    jostle.write("a.csv", RECORDED)
    (jostle.folder / "link.csv").symlink_to("a.csv")
    jostle("run", "custom", "--data=pairs.csv", "--model", "api")
    jostle("import", "link.csv")
    for name in ("pairs.csv", "a.csv", "jostle.toml"):
        assert "the study's own files" in jostle("export", "--out", name, "--format", "csv", status=2).stderr
    assert (jostle.folder / "pairs.csv").read_text("utf-8") == PAIRS
    for _ in range(2):
        jostle("export", "--out", "results.csv")


@pytest.mark.parametrize("name", ["results.jsonl", "tables/raw_grades.jsonl", "more.jsonl"])
def test_a_bundle_that_was_edited_is_refused(imported, name):
    jostle, _ = imported
    jostle("export", "--bundle", "whole.zip")
    with ZipFile(jostle.folder / "whole.zip") as whole, ZipFile(jostle.folder / "edited.zip", "w") as edited:
        for member, data in ({each: whole.read(each) for each in whole.namelist()} | {name: b""}).items():
            edited.writestr(member, data)
    assert f"{name} has been" in jostle("import", "edited.zip", "--db", "new.duckdb", status=2).stderr


def verdicts(variant, correct, *, model="m", question=""):
    rows = (f"{model},{n},{variant},{correct},{question and question + str(n)}\n" for n in range(5))
    return "model,problem,variant,correct,question\n" + "".join(rows)


def test_files_that_share_only_ids_are_paired_only_under_a_named_setting(jostle):
    jostle.write("a.csv", verdicts("original", 1, question="Apples "))
    jostle.write("b.csv", verdicts("other", 0, question="Trains "))
    jostle("import", "a.csv")
    assert "its setting is `imported-2 seed=0`" in jostle("import", "b.csv").stderr
    assert "Imported 0 results" in jostle("import", "b.csv").stderr
    assert not jostle.sql("FROM paired WHERE problems > 0")
    for name in ("a.csv", "b.csv"):
        jostle("import", name, "--setting", "one")
    assert jostle.sql("SELECT setting, delta FROM paired WHERE problems > 0") == [
        {"setting": "one seed=0", "delta": -1}
    ]


def test_files_whose_questions_agree_are_paired(jostle):
    for model, correct, question in [("a", 1, "Apples "), ("b", 1, "Trains "), ("c", 0, "Trains "), ("d", 0, "")]:
        jostle.write("a.csv", verdicts("original", correct, model=model, question=question))
        jostle("import", "a.csv")
    assert jostle.sql("SELECT base_model, model, delta FROM paired_models") == [
        {"base_model": "b", "model": "c", "delta": -1}
    ]


@pytest.mark.parametrize("row", ["M,3,original,,,1", "m,3,New,,,1", "m,3,n ew,,,1"])
def test_a_name_that_differs_only_in_case_or_spaces_is_refused(jostle, row):
    jostle.write("a.csv", RECORDED + row)
    assert "line 6: the" in jostle("import", "a.csv", status=2).stderr
    jostle.write("a.csv", RECORDED)
    jostle.write("b.csv", f"{RECORDED.splitlines()[0]}\n{row}")
    jostle("import", "a.csv")
    assert "only in case or spaces" in jostle("import", "b.csv", status=2).stderr


def test_a_recorded_call_that_failed_is_not_graded(jostle):
    jostle.write(
        "a.csv",
        "model,problem,variant,output,answer,finish_reason\n"
        "m,1,original,答案：1,1,ＳＴＯＰ.\nm,2,original,先算 3+4=7,1,SAFETY\nm,3,original,先算 3+4=7,1,MAX_TOKENS\n",
    )
    assert [row["outcome"] for row in lines(jostle("grade", "a.csv").stdout)] == ["correct", "failed", "truncated"]
    assert "1 rows are failed calls" in jostle("import", "a.csv").stderr
    assert [row["outcome"] for row in jostle.sql("FROM results ORDER BY problem")] == ["correct", "truncated"]
