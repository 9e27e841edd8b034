"""Models that come from the Hugging Face hub, each pinned to one revision."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from stilltrue.errors import ModelError

SILENT_SECONDS = 8.0  # a download may be as slow as it likes, but not stand still for longer
_REST_SECONDS = 60
_silent_at: dict[str, float] = {}  # by hub, so that each call doesn't wait for it anew


def cache_folder() -> Path:
    return Path(os.environ.get("STILLTRUE_CACHE") or platformdirs.user_cache_dir("stilltrue"))


@dataclass(frozen=True)
class HubModel:
    name: str
    revision: str
    files: tuple[str, ...]

    @property
    def folder(self) -> Path:
        repository = f"models--{self.name.replace('/', '--')}"
        return cache_folder() / "models" / repository / "snapshots" / self.revision

    @property
    def is_here(self) -> bool:
        return all((self.folder / name).is_file() for name in self.files)

    def fetched(self, *, patient: bool = False) -> Path:
        """The folder of its files. A `patient` call waits as HF_HUB_DOWNLOAD_TIMEOUT says."""
        if self.is_here:
            return self.folder
        import httpx
        from huggingface_hub import constants

        hub = constants.ENDPOINT
        seconds = constants.HF_HUB_DOWNLOAD_TIMEOUT if patient else SILENT_SECONDS
        silence = f"the hub didn't answer for {seconds:g} seconds"
        if constants.HF_HUB_OFFLINE:
            raise self._missing("HF_HUB_OFFLINE is set")
        if not patient and hub in _silent_at and time.monotonic() < _silent_at[hub] + _REST_SECONDS:
            raise self._missing(silence)
        try:
            for name in self.files:
                url = f"{hub}/{self.name}/resolve/{self.revision}/{name}"
                _download(url, self.folder / name, seconds)
        except httpx.TimeoutException as error:
            _silent_at[hub] = time.monotonic()
            raise self._missing(silence) from error
        except httpx.HTTPStatusError as error:
            raise self._missing(f"the hub answered {error.response.status_code}") from error
        except Exception as error:
            cause = str(error) if isinstance(error, ModelError) else type(error).__name__
            raise self._missing(cause) from error
        return self.folder

    def damaged(self, error: Exception) -> ModelError:
        return ModelError(
            f"The model {self.name} can't be loaded from {self.folder} ({type(error).__name__}). "
            f"Delete {self.folder.parents[1]}, and it will be downloaded again."
        )

    def _missing(self, cause: str) -> ModelError:
        return ModelError(
            f"The model {self.name} isn't in {cache_folder() / 'models'} and can't be downloaded "
            f"({cause}). Run `stilltrue fetch` with a network connection, or set STILLTRUE_CACHE "
            "to a copy of the cache folder from a machine that has one."
        )


def _download(url: str, path: Path, seconds: float) -> None:
    """Goes on from the last try. The hub's own client would retry a silence for minutes."""
    import httpx
    from filelock import FileLock
    from huggingface_hub import constants, get_token
    from huggingface_hub.utils import tqdm  # type: ignore[attr-defined]

    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f"{path.name}.part")
    with FileLock(f"{path}.lock"):
        if path.is_file():
            return
        # From its last byte, since a range that starts past the end is refused.
        held = max(0, part.stat().st_size - 1) if part.exists() else 0
        headers = {"Accept-Encoding": "identity"}
        if not constants.HF_HUB_DISABLE_IMPLICIT_TOKEN and (token := get_token()):
            headers["Authorization"] = f"Bearer {token}"  # a company's mirror may want it
        headers |= {"Range": f"bytes={held}-"} if held else {}
        with httpx.stream(
            "GET", url, headers=headers, timeout=seconds, follow_redirects=True
        ) as got:
            got.raise_for_status()
            if "text/html" in got.headers.get("Content-Type", ""):
                raise ModelError("a sign-in page or the like came instead")
            held = held if got.status_code == httpx.codes.PARTIAL_CONTENT else 0
            size = held + int(got.headers.get("Content-Length", 0))
            bar = tqdm(  # type: ignore[no-untyped-call]
                desc=path.name, initial=held, total=size, unit="B", unit_scale=True
            )
            with part.open("ab") as file, bar:
                file.truncate(held)
                for chunk in got.iter_bytes():
                    bar.update(file.write(chunk))
                file.flush()
                os.fsync(file.fileno())
        part.replace(path)
