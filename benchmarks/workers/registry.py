"""Builds a registry of many experiments on `main`, with the tests' scripted model, and a branch that changes it."""

import sys
from pathlib import Path

from tests.support.branches import building, remake

SHOTS = (0, 5, 8, 32)


def main(root: Path, count: int, items: int) -> None:
    with building(root) as project:

        def change(names: list[str], parser: str, version: int) -> None:
            for index, name in enumerate(names):
                overrides = ["model=tiny", "task=adding", f"shots={SHOTS[index % len(SHOTS)]}", f"seed={index}"]
                project.declare(name, *overrides, f"parser={parser}", version=version, why=f"Read by {parser}.")
            remake(*names)
            project.call("dvc", "commit", "--force")
            project.commit()

        names = [f"sums-{index:03}" for index in range(count)]
        project.fill(items)
        project.call("git", "init", "-qb", "main")
        project.call("dvc", "init", "-q")
        change(names, "strict", 1)
        project.call("git", "checkout", "-qb", "feature")
        change(names[: max(count // 20, 1)], "flexible", 2)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]), int(sys.argv[3]))
