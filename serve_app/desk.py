"""One request's view of a results folder, and the threads that work on it."""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from fastapi import HTTPException

from masm_ray.errors import MasmError
from masm_ray.notices import notices_sent_to
from masm_ray.results.review.queue import ReviewQueue, UnknownRecordError
from masm_ray.storage import Location
from masm_ray.storage.backend import AccessDeniedError, StoreUnreachableError
from serve_app.errors import StoreDown, logger
from serve_app.folders import Folder, Folders

# Neither is the pool that answers /v1/classify, and a long download holds up no card.
_QUICK, _SLOW = ThreadPoolExecutor(32, "desk"), ThreadPoolExecutor(3, "scan")
_FOLDER_IN_PATH = re.compile(r"(?<!\S)(?:s3:/)?/\S*/")


@dataclass(frozen=True)
class Desk:
    folders: Folders
    folder: Folder

    @property
    def results(self) -> Location:
        return self.folders.results(self.folder)

    @property
    def queue(self) -> ReviewQueue:
        return self.folders.queue(self.folder)

    async def quickly[T](self, work: Callable[[], T]) -> T:
        return await self.run(_QUICK, partial(self._unless_deleted, work))

    async def slowly[T](self, work: Callable[[], T]) -> T:
        """For work that scans the results or reads their inputs."""
        return await self.run(_SLOW, partial(self._unless_deleted, work))

    async def run[T](self, threads: Executor, work: Callable[[], T]) -> T:
        """An error tells the client its cause, but none of the server's paths."""
        try:
            return await asyncio.wrap_future(threads.submit(work))
        except (StoreUnreachableError, AccessDeniedError) as error:
            logger.error(str(error))
            raise StoreDown from None
        except UnknownRecordError as error:
            raise HTTPException(404, str(error)) from None
        except MasmError as error:
            raise MasmError(self.without_paths(str(error))) from None

    def without_paths(self, message: str) -> str:
        message = message.replace(f"{self.folders.inbox(self.folder)}/", "")
        return _FOLDER_IN_PATH.sub("", message.replace(str(self.results), self.folder.name))

    def _unless_deleted[T](self, work: Callable[[], T]) -> T:
        with notices_sent_to(logger.info), self.folders.writing_to(self.folder):
            return work()
