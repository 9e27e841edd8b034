"""Models that come from the Hugging Face hub, each pinned to one revision."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from stilltrue.errors import ModelError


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

    def fetched(self) -> Path:
        """The folder of its files. The hub's client shows the progress of a download."""
        if self.is_here:  # the client goes online even for a file that it has cached
            return self.folder
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

        models = cache_folder() / "models"
        try:
            # Offline, this fails at once. The download would retry for half a minute.
            get_hf_file_metadata(hf_hub_url(self.name, self.files[0], revision=self.revision))
            for name in self.files:
                hf_hub_download(self.name, name, revision=self.revision, cache_dir=models)
        except Exception as error:
            raise ModelError(
                f"The model {self.name} isn't in {models} and can't be downloaded "
                f"({type(error).__name__}). Run `stilltrue fetch` with a network connection, or "
                "set STILLTRUE_CACHE to a copy of the cache folder from a machine that has one."
            ) from error
        return self.folder

    def damaged(self, error: Exception) -> ModelError:
        return ModelError(
            f"The model {self.name} can't be loaded from {self.folder} ({type(error).__name__}). "
            f"Delete {self.folder.parents[1]}, and it will be downloaded again."
        )
