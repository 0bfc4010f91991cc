import pytest

from evbench.report.leaderboard import write_leaderboard
from tests.report.showcase import make_showcase


@pytest.fixture(scope="session")
def showcase(tmp_path_factory):
    """The showcase's leaderboard files, by format."""
    root = tmp_path_factory.mktemp("showcase")
    make_showcase(root)
    return {path.suffix[1:]: path for path in write_leaderboard(root, root)}
