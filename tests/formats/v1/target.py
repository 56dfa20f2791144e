from dataclasses import dataclass


@dataclass
class Order:
    name: str
    weights: dict[str, float]

    def add(self, name: str) -> None:
        self.weights[name] = 1.0

    def share(self, name: str) -> float:
        return 1 / self.weights[name] if name in self.weights else 0


def unpack(data: bytes) -> int:
    return data[3] if data.startswith(b"\xff\x00") else 0


def greet(name: str, times: set[int] | None = None) -> str:
    return "yes" if name == "zoë" and times else "no"
