import pytest

from vocalflows_data.licenses import Terms, compatible_groups, terms_of


@pytest.mark.parametrize(
    "license",
    [
        "CC-BY-NC-SA-3.0",
        "cc by-nc-sa 3.0",
        "https://creativecommons.org/licenses/by-nc-sa/3.0/deed.en",
        "Creative Commons Attribution-NonCommercial-ShareAlike 3.0 Unported",
    ],
)
def test_spellings_of_one_licence(license):
    assert terms_of(license) == Terms("CC-BY-NC-SA-3.0", True, False, True, True)


@pytest.mark.parametrize(
    ("license", "terms"),
    [
        ("CC BY", Terms("CC-BY", True, True, False, True)),
        ("CC-BY-SA-2.5", Terms("CC-BY-SA-2.5", True, True, True, True)),
        ("cc0", Terms("CC0-1.0", True, True, False, False)),
        ("http://creativecommons.org/publicdomain/zero/1.0/", Terms("CC0-1.0", True, True, False, False)),
        ("Public Domain", Terms("public domain", True, True, False, False)),
        ("Own", Terms("own", False, True, False, False)),
    ],
)
def test_terms(license, terms):
    assert terms_of(license) == terms


@pytest.mark.parametrize(
    "license",
    ["", "unknown", "CC-BY-ND-4.0", "CC BY 3.0 ND", "not public domain", "CC BY?? ask first", "by Al", "CC"],
)
def test_everything_else_is_restricted(license):
    assert not terms_of(license).open
    assert not terms_of(license).commercial


def test_compatible_groups():
    free = {"CC0", "CC-BY-4.0", "own"}
    groups = compatible_groups([*free, "CC-BY-SA-4.0", "CC-BY-NC-3.0", "CC-BY-NC-SA-3.0", "unknown"])
    assert groups == [
        free | {"CC-BY-NC-3.0", "CC-BY-NC-SA-3.0"},
        free | {"CC-BY-NC-3.0", "unknown"},
        free | {"CC-BY-SA-4.0"},
    ]
    assert compatible_groups(["CC0", "unknown", "CC0"]) == [{"CC0", "unknown"}]
    assert compatible_groups([]) == []


def test_the_first_sharealike_licence_mixes_with_no_later_one():
    groups = compatible_groups(["CC0", "CC-BY-SA-1.0", "CC-BY-SA-2.5", "CC-BY-SA-4.0"])
    assert groups == [{"CC0", "CC-BY-SA-2.5", "CC-BY-SA-4.0"}, {"CC0", "CC-BY-SA-1.0"}]


def test_a_reservation_after_a_licences_address_is_not_dropped():
    address = "https://creativecommons.org/licenses/by/4.0/deed.en"
    assert terms_of(address).open
    assert not terms_of(f"{address} (music only; lyrics all rights reserved)").open
