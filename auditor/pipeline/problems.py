"""Letting a stage fail without losing what the others found."""

from collections.abc import Iterator
from contextlib import contextmanager

from auditor.errors import EngineError, OutOfTimeError


class Problems(list[str]):
    """What was cut short or failed, in sentences."""

    @contextmanager
    def during(self, stage: str) -> Iterator[None]:
        """A stage that runs out of time or fails leaves a sentence here, and the next one starts."""
        try:
            yield
        except OutOfTimeError:
            self.append(f"{stage} ran out of time.")
        except EngineError as error:
            self.append(str(error))
