import pytest

from annest.datasets import make_projects


@pytest.fixture
def history():
    """Sixty synthetic projects, with ratings in words."""
    return make_projects(60, as_frame=True, random_state=0)
