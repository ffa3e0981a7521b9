# SPDX-License-Identifier: GPL-2.0
"""The count that ends every test run."""
from __future__ import annotations

import threading
from dataclasses import dataclass, field


@dataclass
class Tally:
    passed: int = 0
    failures: list[str] = field(default_factory=list)
    retries: list[str] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, passed: int, failures: list[str]) -> None:
        with self.lock:
            self.passed += passed
            self.failures += failures

    def add_retry(self, what: str) -> None:
        """A boot or a step of a test was tried again. That fails nothing, but must show."""
        with self.lock:
            self.retries.append(what)

    def report(self) -> int:
        """Prints the verdict and returns the exit status."""
        if not self.passed and not self.failures:
            self.failures.append("no test ran")
        for retry in self.retries:
            print(f"RETRIED {retry}")
        for failure in self.failures:
            print(f"FAILED {failure}")
        retried = f", {len(self.retries)} retried" if self.retries else ""
        print(f"{self.passed} passed, {len(self.failures)} failed{retried}")
        return 1 if self.failures else 0
