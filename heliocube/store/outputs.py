"""Which files in a folder a job wrote."""

from heliocube.store.folder import Folder

SUMMARY = "summary.json"


def job_files(folder: Folder) -> list[str]:
    """List what the last job published in `folder`, by its summary."""
    summary = folder.read_json(SUMMARY)
    if not isinstance(summary, dict) or "heliocube_version" not in summary:
        return []
    # Taken from the folder's own entries, so that no summary can name a place outside it.
    named = [SUMMARY, *summary.get("files", ())]
    return [name for name in folder.entries() if name in named]
