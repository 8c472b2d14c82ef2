from collections.abc import Callable

SHORTEST_PIECE: int
SHORTEST_CALL: int
LONGEST_PIECE: int

class Task:
    n: int
    cost: float
    multiple: int
    def run(self, n_threads: int) -> None: ...

class Call(Task):
    def __init__(
        self, function: Callable[[int, int], object], n: int, cost: float, multiple: int
    ) -> None: ...

class Together(Call):
    def __init__(
        self, function: Callable[[int, int], object], n: int, release: Callable[[], object]
    ) -> None: ...

class Chain(Task):
    def __init__(self, first: Task, second: Task) -> None: ...

class Source: ...
