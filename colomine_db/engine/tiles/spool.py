"""Where blocks of points wait between passes."""

import pickle
import tempfile
from itertools import count

from colomine_db.engine.kernel import Array
from colomine_db.engine.runtime import Runtime

Block = tuple[Array, ...]

BYTES_PER_POINT = 36  # feature, sample, id and two coordinates, or three without the id


class Spool:
    """Keeps blocks in memory, as a server must."""

    def __init__(self, runtime: Runtime):
        self._runtime = runtime
        self._blocks: dict[int, Block] = {}
        self._keys = count()
        self._size = 0

    def most_points(self) -> int:
        """Return how many more would fit."""
        return self._runtime.available() // BYTES_PER_POINT

    def put(self, block: Block) -> int:
        self._resize(sum(array.nbytes + 200 for array in block))
        key = next(self._keys)
        self._blocks[key] = block
        return key

    def get(self, key: int) -> Block:
        return self._blocks[key]

    def pop(self, key: int) -> Block:
        block = self._blocks.pop(key)
        self._resize(-sum(array.nbytes + 200 for array in block))
        return block

    def close(self) -> None:
        self._blocks.clear()
        self._resize(-self._size)

    def _resize(self, change: int) -> None:
        self._size += change
        self._runtime.claim("rows", self._size, "Select fewer rows")


class DiskSpool(Spool):
    """Keeps blocks in a file without a name, which goes when its process does."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def most_points(self) -> int:
        return 2**62

    def put(self, block: Block) -> int:
        key = self._file.seek(0, 2)
        pickle.dump(block, self._file, pickle.HIGHEST_PROTOCOL)
        return key

    def get(self, key: int) -> Block:
        self._file.seek(key)
        block: Block = pickle.load(self._file)
        return block

    pop = get

    def close(self) -> None:
        self._file.close()
