"""A dispatcher of its own for each test, since most of them break something."""
import pytest

from harness.cluster import Cluster
from harness.user import User
from people import people


@pytest.fixture
def cluster(local):
    """Nothing runs yet."""
    return Cluster(local)


@pytest.fixture
def user(cluster, tmp_path):
    return User(cluster, tmp_path)


@pytest.fixture
def users(real_root, cluster, tmp_path):
    """Two who are not root, called first and second."""
    with people(cluster, tmp_path) as both:
        yield [User(person, tmp_path) for person in both]
