import pytest

from jostle.jobs import studies
from jostle.store.errors import InputError
from support import study_work


def asked(name, **options):
    return [(part.condition.temperature, part.samples) for part in study_work(name, limit=1, **options).parts]


def test_an_option_that_is_given_counts_even_where_it_is_another_studys_default():
    assert asked("sampling") == [(0, 1), (0.7, 5)]
    assert asked("sampling", samples=1) == [(0, 1), (0.7, 1)]


def test_sampling_refuses_a_temperature_of_zero():
    with pytest.raises(InputError, match="--temperature must be above 0"):
        asked("sampling", temperature=0)


def test_a_plan_counts_the_samples_that_were_typed(jostle, provider):
    jostle.configure(api=provider.toml())
    table = jostle("plan", "sampling", "--model", "api", "--limit", 2, "--samples", 1).stdout
    assert table.splitlines()[1].split()[:2] == ["api", str(2 * 8 * 2)]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--draws", "many"], "--draws must be a whole number from 1 to 100"),
        (["--temperature", "nan"], "--temperature must be a number from 0 to 2"),
        (["--language", "fr"], "--language takes zh or en"),
        (["--graphs", 10], "--graphs does not apply to the study perturb"),
    ],
)
def test_a_wrong_value_names_its_flag(jostle, flags, words):
    assert words in jostle("items", *flags, status=2).stderr


def test_the_help_has_every_studys_flags_and_defaults(jostle):
    shown = " ".join(jostle("run", "--help").stdout.split())
    for options in studies.options().values():
        assert [
            flag.name for flag in options.flags().values() if f"--{flag.name.replace('_', '-')} " not in shown
        ] == []
    assert "default: 1; default for sampling: 5" in shown
