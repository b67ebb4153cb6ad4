import pytest

from tests.clients import signed_in, viewing, words_of


@pytest.mark.parametrize("path", ["/sign-out", "/language", "/memories/add"])
def test_opening_a_forms_address_gives_a_page(odile, path):
    answer = signed_in(odile).get(path)

    assert (answer.status_code, answer["Allow"]) == (405, "POST")
    assert "use its button" in words_of(answer)


def test_a_refusal_names_its_cause(odile, support):
    assert "Your role" in words_of(signed_in(odile).get("/admin/people"))
    assert "End the viewing first" in words_of(viewing(support, odile).get("/settings"))
