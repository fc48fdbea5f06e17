import pytest

from tests.sync.machines import Machine, bare


@pytest.fixture
def bare_remote(tmp_path):
    return bare(tmp_path / "remote.git")


@pytest.fixture
def machine(tmp_path, bare_remote):
    """Makes a machine with a folder of that name, which syncs with `bare_remote`."""
    made = []

    def machine(name, *options, remote=bare_remote, **choices):
        made.append(Machine(tmp_path / name, remote, *options, **choices))
        return made[-1]

    yield machine
    for one in made:
        one.close()


@pytest.fixture
def pair(machine):
    """Makes two machines that both have these files."""

    def pair(files, **choices):
        one, two = machine("one", **choices), machine("two", **choices)
        for path, text in files.items():
            one.write(path, text)
        one.sync()
        two.sync()
        return one, two

    return pair
